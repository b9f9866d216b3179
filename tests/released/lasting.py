"""The part of a step's outputs that every later release must keep: figures, verdicts, node ids and field names.

Prose is left out, and so are the figures that a later release corrected. A step whose name starts with `brief` keeps
only the main figures, and one that starts with `stored` also keeps those of the first regression test.
"""

import json

import pytest

ANY = "*"  # the field must be there, whatever it holds
PROSE = ("message", "notes", "review", "reading", "repr", "subject", "commit")
BRIEF = ("name", "status", "failed", "positives", "threshold", "held_out")


def lasting(step, outputs):
    if "values" in outputs:
        return _python(step, outputs["values"])
    kept = {key: outputs[key] for key in ("exit", "nodes") if key in outputs}
    if step == "history as JSON":
        kept["json"] = _without_prose(json.loads(outputs["terminal"]))
    if outputs.get("json"):
        report = json.loads(outputs["json"])
        kept["json"] = _without_prose(report) | {"layers": [_layer(step, layer) for layer in report["layers"]]}
    if step in ("the demo", "waived against main", "stored: the same model"):
        policy = json.loads(outputs["policy"])
        kept["policy"] = policy | {"sha256": dict.fromkeys(policy["sha256"], ANY)}
        kept["junit"] = outputs["junit"]
    return kept


def as_data(step, outputs):
    """Whole outputs, in the shape that `lasting` gives its part of them."""
    if "values" in outputs:
        return outputs["values"]
    if step == "history as JSON":
        outputs = outputs | {"json": outputs["terminal"]}
    return outputs | {kind: json.loads(outputs.get(kind) or "null") for kind in ("json", "policy")}


def differences(kept, now, path=""):
    """Where `now` lacks or changes what is in `kept`. It may have more fields, but no more list items."""
    if isinstance(kept, dict) and isinstance(now, dict):
        for key, value in kept.items():
            yield from differences(value, now[key], f"{path}/{key}") if key in now else [f"{path}/{key} is gone"]
    elif isinstance(kept, list) and isinstance(now, list) and len(kept) == len(now):
        for index, (before, after) in enumerate(zip(kept, now, strict=True)):
            name = before.get("name", index) if isinstance(before, dict) else index
            yield from differences(before, after, f"{path}/{name}")
    elif path.endswith("/portable_threshold") and isinstance(kept, float) and isinstance(now, float):
        if not kept - 0.05 < now <= kept:  # it has since moved down, half-way to the next lower score
            yield f"{path} was {kept!r}, and is {now!r}"
    elif kept != ANY and now != (pytest.approx(kept, rel=1e-9, abs=1e-12) if isinstance(kept, float) else kept):
        yield f"{path} was {kept!r}, and is {now!r}"


def _without_prose(value):
    if isinstance(value, list):
        return [_without_prose(item) for item in value]
    if isinstance(value, dict):
        return {key: ANY if key in PROSE else _without_prose(item) for key, item in value.items()}
    return value


def _python(step, values):
    if step == "grouped":  # bounds have since learnt that the rows of a group are not independent
        return dict.fromkeys(values, ANY) | {"positives": values["positives"]}
    return _without_prose(values)


def _layer(step, layer):
    if layer["error"]:
        return {"name": layer["name"], "judged": layer["judged"], "error": ANY, "classes": []}
    if layer["name"] == "grouped":
        classes = [{"name": entry["name"], "positives": entry["positives"]} for entry in layer["classes"]]
        return {"name": "grouped", "rows": layer["rows"], "folds": layer["folds"], "classes": classes}
    if step.startswith("brief"):
        classes = [{key: entry[key] for key in BRIEF} for entry in layer["classes"]]
        return {key: layer[key] for key in ("name", "rows", "folds", "not_judged")} | {"classes": classes}
    return _without_prose(layer) | {"classes": [_class(step, entry, layer["rows"]) for entry in layer["classes"]]}


def _class(step, entry, rows):
    entry = _without_prose(entry)
    if (suggestion := entry["suggestion"]) and (
        suggestion["precision"] <= entry["positives"] / rows or not suggestion["recall"]
    ):
        entry["suggestion"] = ANY  # it was no use, and is no longer made
    if step.startswith("stored"):
        entry["shipped"]["threshold"] = ANY  # a policy is now graded at its portable threshold, with the same counts
    elif entry["regression"]:
        entry["regression"] |= dict.fromkeys(("noise", "detectable", "p_value"), ANY)  # new baselines have another test
    return entry

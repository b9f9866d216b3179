"""`pytest-shipgate audit`, against the policy's loader row by row, and against SciPy."""

import json
import shutil
import types
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

from pytest_shipgate.cli import main
from pytest_shipgate.gate import run_gate
from pytest_shipgate.measure.one_class import ReportNeeds
from pytest_shipgate.policy import load_policy
from pytest_shipgate.reports.policy_file import render_policy
from pytest_shipgate.runner.options import find_config
from tests.conftest import ROOT, drums

pytestmark = pytest.mark.usefixtures("without_fragility")

DRUMS = ("kick", "snare", "hat")


@pytest.fixture
def audit(tmp_path, monkeypatch, capsys):
    """Audits a frame, or files, in a folder of its own. The result has the status, the JSON and its classes."""

    def run(rows, *options, policy="policy.json", text=False):
        if isinstance(rows, pl.DataFrame):
            rows.write_csv("live.csv")
            rows = "live.csv"
        capsys.readouterr()
        status = main(["audit", str(policy), rows, *options, *([] if text else ["--json"])])
        out, err = capsys.readouterr()
        report = json.loads(out) if status != 4 and not text else {"classes": [], "notes": []}
        classes = {entry["name"]: entry for entry in report["classes"]}
        return types.SimpleNamespace(
            status=status, report=report, classes=classes, notes=" ".join(report["notes"]), text=out + err
        )

    monkeypatch.chdir(tmp_path)
    # Asking pytest for its settings takes longer than an audit.
    monkeypatch.setattr("pytest_shipgate.cli.audit.usual_config_path", lambda: tmp_path / "shipgate.yaml")
    return run


def write_policy(classes, serving=None, left_out=(), **extra):
    """`classes` gives each one's threshold and target."""
    entries = {
        name: {"threshold": threshold, "portable_threshold": None, "target": target, "fire_rate": 0.2} | extra
        for name, (threshold, target) in classes.items()
    }
    rules = {"rule": "score >= threshold", "decide": "each", "after": None} | (serving or {})
    document = {"format": 3, "verdict": "pass", "serving": {"live": rules}, "layers": {"live": entries}}
    with open("policy.json", "w") as file:
        json.dump(document | {"left_out": {"live": dict.fromkeys(left_out, "waived")}}, file)


def spam(tp, fp, fn=0, tn=0):
    """Rows with these counts at a threshold of 0.5."""
    sizes = [tp, fp, fn, tn]
    label, score = np.repeat([1, 0, 1, 0], sizes), np.repeat([0.9, 0.9, 0.1, 0.1], sizes)
    return pl.DataFrame({"id": [f"secret{row}" for row in range(len(label))], "label": label, "score": score})


def spam_policy(serving=None, **target):
    write_policy({"positive": (0.5, target)}, serving)


def labelled_where(frame, kept):
    return frame.with_columns(label=pl.when(kept).then(pl.col("label")))


def frozen(version, layer):
    """A frozen policy, its rows, the options that read them, and each row as its service would pass it."""
    folder = ROOT / f"tests/format_{version}"
    rows = pl.read_csv(folder / "scores.csv")
    wide = ([], lambda row: {name: row[f"p_{name}"] for name in ("owl", "wren", "rain")})
    options, scores = {
        "top": wide,
        "next": wide,
        "weighed": wide,
        "distance": (["--score", "far"], lambda row: {"owl": row["far"]}),
        "locked": (["--score", "p_wren"], lambda row: {"wren": row["p_wren"]}),
        "hard": (["--prediction", "guess"], lambda row: {row["guess"]: 1}),
    }.get(layer, ([], lambda row: {"positive": row["score"]}))
    return folder / "policy.json", rows, ["--layer", layer, *options], scores


def assert_decided_as_loaded(audit, rows, decisions, *options, policy="policy.json"):
    """With the loader's own decisions as the labels, any row that is decided otherwise is an error or a miss."""
    names = sorted({name for fired in decisions for name in fired})
    assert names
    truth = {f"is_{name}": [int(name in fired) for fired in decisions] for name in names}
    rows = rows.drop("label", strict=False).with_columns(**{key: pl.Series(value) for key, value in truth.items()})
    label = ["--label", "is_{class}"]
    if len(load_policy(policy, partial=True).classes(options[1])) == 1:
        label = ["--label", f"is_{names[0]}", "--positive", "1"]
    found = audit(rows, *options, *label, "--sampled-by", "label", "--prevalence", "0.5", policy=policy)
    assert found.status != 4, found.text
    for name, entry in found.classes.items():
        assert entry["fired"] == sum(name in fired for fired in decisions)
        assert name not in names or (entry["recall"], entry["fpr"]) == (1, 0)


FROZEN = [(1, "by position"), (1, "by group")] + [
    (2, n) for n in ("top", "next", "weighed", "distance", "locked", "hard")
]


@pytest.mark.parametrize(("version", "layer"), FROZEN)
def test_released_policies_are_decided_as_their_loader_decides(audit, version, layer):
    path, rows, options, scores = frozen(version, layer)
    policy = load_policy(path)
    every = [policy.fired(layer, scores(row)) for row in rows.to_dicts()]
    assert_decided_as_loaded(audit, rows, every, *options, policy=path)
    if layer == "next":  # a service asks it only about the rows that are passed on
        rows = rows.filter(pl.Series(["owl" in policy.fired("top", scores(row)) for row in rows.to_dicts()]))
    decisions = [policy.fired(layer, scores(row)) for row in rows.to_dicts()]

    found = audit(rows, *options, policy=path)
    assert (found.status, found.report["layer"], list(found.classes)) == (0, layer, list(policy.thresholds(layer)))
    for name, entry in found.classes.items():
        fires = np.array([name in fired for fired in decisions])
        true = (rows["label"] == (1 if version == 1 else name)).to_numpy()
        expected = true[fires].mean(), fires[true].mean(), fires[~true].mean(), fires.mean()
        if layer == "next":  # it fires on them all
            expected = expected[0], None, None, 1
        assert [entry[key] for key in ("precision", "recall", "fpr", "fire_rate")] == pytest.approx(expected)
        assert entry["goals"]


def test_an_old_policy_gives_its_fire_rate_from_its_held_out_rates(audit):
    path, rows, options, _ = frozen(2, "weighed")
    at_gating = audit(rows, *options, policy=path).classes["owl"]["fire_rate_at_gating"]
    assert at_gating == pytest.approx(0.4 * 1 + 0.6 * 0.1464285714)  # at its prevalence
    path, rows, options, _ = frozen(1, "by id")
    assert audit(rows, *options, policy=path).classes["positive"]["fire_rate_at_gating"] is None


@pytest.mark.parametrize("rule", ["score >= threshold", "score <= threshold"])
@pytest.mark.parametrize("decide", ["each", "argmax"])
@pytest.mark.parametrize("layout", ["wide", "long"])
def test_ties_blanks_rivals_and_spellings_are_decided_as_the_loader_does(audit, rule, decide, layout):
    write_policy({"cat": (0.5, {"precision": 0.9}), "3": (0.25, {})}, {"rule": rule, "decide": decide}, ["dog"])
    rng, policy = np.random.default_rng(0), load_policy("policy.json")
    rows = [{name: rng.choice([None, 0, 0.25, 0.5, 0.75]) for name in ("Cat", "3.0", "dog", "new")} for _ in range(150)]
    if layout == "wide":
        frame = pl.DataFrame([{f"p_{name}": score for name, score in row.items()} for row in rows])
        decisions = [policy.fired("live", row) for row in rows]
        assert_decided_as_loaded(audit, frame, decisions, "--layer", "live", "--score", "p_{class}")
        return
    pairs, decisions = [], []
    for number, row in enumerate(rows):
        row = {("CAT" if name == "Cat" and number % 2 else name): score for name, score in row.items()}
        pairs += [{"id": number, "class": name, "score": score} for name, score in row.items()]
        decisions += [policy.fired("live", row)] * len(row)
    frame = pl.DataFrame(pairs).with_columns(
        **{f"is_{name}": pl.Series([int(name in fired) for fired in decisions]) for name in ("cat", "3")}
    )
    found = audit(frame, "--class", "class", "--label", "is_{class}")
    assert found.status == 0, found.text
    for name, entry in found.classes.items():
        assert (entry["fired"], entry["precision"]) == (sum(name in fired for fired in decisions) / 4, 1)


def test_the_portable_threshold_decides(audit):
    rows = pl.DataFrame({"score": [0.06, 0.05999995, 0.0599999, 0.0599998]})
    found = audit(rows, "--layer", "by id", policy=ROOT / "tests/format_1/policy.json")
    assert found.classes["positive"]["fired"] == 3


@pytest.mark.parametrize("rate", ["precision", "recall", "fpr"])
@pytest.mark.parametrize("wrong", [0, 12, 13, 27, 28, 60])
def test_verdicts_and_bounds_are_those_of_the_exact_binomial_test(audit, rate, wrong):
    spam_policy(**{rate: 0.1 if rate == "fpr" else 0.9})
    right = 200 - wrong
    counts = {"precision": (right, wrong, 9, 500), "recall": (right, 9, wrong, 500), "fpr": (50, wrong, 9, right)}
    found = audit(spam(*counts[rate]))
    shown, refuted = (stats.binomtest(right, 200, 0.9, side) for side in ("greater", "less"))
    verdict = "holds" if shown.pvalue <= 0.05 else "refuted" if refuted.pvalue <= 0.05 else "undecided"
    bounds = np.array([shown.proportion_ci().low, refuted.proportion_ci().high])
    (goal,) = found.classes["positive"]["goals"]
    assert (found.classes["positive"]["verdict"], found.status) == (verdict, int(verdict == "refuted"))
    assert [goal["lower"], goal["upper"]] == pytest.approx(sorted(1 - bounds) if rate == "fpr" else bounds, abs=1e-6)


def test_the_classes_share_the_false_alarms(audit):
    assert 0.05 / 2 < stats.binom.cdf(172, 200, 0.9) < 0.05
    rows = spam(172, 28, 0, 300).select(
        label=pl.col("label").replace_strict({1: "a", 0: "b"}), p_a="score", p_b=pl.lit(0.2)
    )
    write_policy({"a": (0.5, {"precision": 0.9})}, left_out=["b"])
    assert audit(rows).status == 1
    write_policy(dict.fromkeys("ab", (0.5, {"precision": 0.9})))
    found = audit(rows)
    assert (found.status, found.classes["a"]["verdict"]) == (0, "undecided")
    assert found.classes["a"]["goals"][0]["upper"] == pytest.approx(stats.beta.ppf(0.975, 173, 28), abs=1e-6)


@pytest.mark.parametrize("right", [47, 43])
def test_the_labels_that_are_asked_for_settle_it_about_four_times_in_five(audit, right):
    spam_policy(precision=0.9)
    rows = 50 + audit(spam(right, 50 - right, 5, 100)).classes["positive"]["goals"][0]["more_labels"]
    hits = np.arange(rows + 1)
    tail = stats.binom.sf(hits - 1, rows, 0.9) if right > 45 else stats.binom.cdf(hits, rows, 0.9)
    assert 0.75 < stats.binom.pmf(hits, rows, right / 50)[tail <= 0.05].sum() < 0.88
    assert "too close to its goal" in audit(spam(45, 5, 5, 100), text=True).text


FIRES = pl.col("score") > 0.5
PARTLY_LABELLED = {
    "blank elsewhere": lambda rows: labelled_where(rows, FIRES),
    "only those rows": lambda rows: rows.filter(FIRES),
    "and a few others": lambda rows: labelled_where(rows, FIRES | (pl.int_range(pl.len()) % 50 == 0)),
}


@pytest.mark.parametrize("thinned", PARTLY_LABELLED.values(), ids=PARTLY_LABELLED)
def test_labels_on_fired_rows_give_precision_and_leave_recall_and_fpr_undecided(audit, thinned):
    spam_policy(precision=0.9, recall=0.9, fpr=0.05, prevalence=0.01)
    found = audit(thinned(spam(196, 4, 300, 1500)))
    entry = found.classes["positive"]
    assert (found.status, entry["fired"], entry["precision"], entry["recall"], entry["fpr"]) == (
        0,
        200,
        0.98,
        None,
        None,
    )
    assert [goal["verdict"] for goal in entry["goals"]] == ["holds", "undecided", "undecided"]
    assert "no recall" in found.notes


def test_rows_that_other_classes_fired_on_give_no_recall(audit):
    write_policy(dict.fromkeys(DRUMS, (0.95, {"recall": 0.9})))
    fires = pl.max_horizontal(pl.col("^p_.*$")) >= 0.95
    assert audit(drums()).status == 1
    for rows in (labelled_where(drums(), fires), drums().filter(fires)):
        entries = audit(rows).classes.values()
        assert {(entry["verdict"], entry["recall"]) for entry in entries} == {("undecided", None)}


def test_labels_on_a_random_sample_give_every_rate(audit):
    spam_policy(recall=0.9)
    entry = audit(labelled_where(spam(200, 40, 300, 1500), pl.int_range(pl.len()) % 4 == 0)).classes["positive"]
    assert (entry["verdict"], entry["fired"], entry["labelled"], entry["recall"]) == ("refuted", 240, 60, 0.4)


def test_labels_on_only_the_surest_rows_give_no_precision(audit):
    spam_policy(precision=0.9)
    rows = spam(200, 200).with_columns(score=1 - pl.int_range(pl.len()) / 1000)
    found = audit(labelled_where(rows, pl.col("score") > 0.9))
    assert (found.classes["positive"]["verdict"], found.classes["positive"]["precision"]) == ("undecided", None)


def test_weights_make_up_for_labels_that_were_chosen_by_score(audit):
    spam_policy(recall=0.9)
    chosen = FIRES | (pl.int_range(pl.len()) % 10 == 0)
    rows = labelled_where(spam(196, 4, 300, 1500), chosen).with_columns(w=pl.when(FIRES).then(1).when(chosen).then(10))
    found = audit(rows, "--weight", "w", "--sampled-by", "score")
    entry = found.classes["positive"]
    assert (found.status, entry["recall"], entry["fire_rate"]) == (1, pytest.approx(196 / 496), 0.1)
    assert audit(rows.drop_nulls(), "--weight", "w").classes["positive"]["fire_rate"] == pytest.approx(0.1)


def test_a_truth_file_may_cover_only_some_rows(audit):
    spam_policy(precision=0.9)
    rows = spam(50, 50, 10, 300)
    rows.filter(FIRES).drop("score").write_csv("truth.csv")
    entry = audit(rows.drop("label"), "--truth", "truth.csv").classes["positive"]
    assert (entry["verdict"], entry["recall"], entry["fire_rate"]) == ("refuted", None, 100 / 410)


@pytest.mark.parametrize("unlabelled", [lambda rows: rows.drop("label"), lambda rows: labelled_where(rows, False)])
@pytest.mark.parametrize(("version", "layer"), [(1, "by id"), (2, "top"), (2, "distance"), (2, "hard")])
def test_without_labels_there_are_only_fire_rates(audit, unlabelled, version, layer):
    path, rows, options, _ = frozen(version, layer)
    whole, found = audit(rows, *options, policy=path), audit(unlabelled(rows), *options, policy=path)
    assert found.status == 0, found.text
    for name, entry in found.classes.items():
        assert (entry["verdict"], entry["precision"], entry["recall"], entry["fpr"]) == ("undecided", None, None, None)
        assert entry["fire_rate"] == whole.classes[name]["fire_rate"] > 0


def test_a_class_without_scores_is_undecided_and_one_without_positives_is_graded(audit):
    write_policy(dict.fromkeys(DRUMS, (0.5, {"recall": 0.8})))
    found = audit(drums().drop("p_hat"))
    assert [entry["verdict"] for entry in found.classes.values()] == ["holds", "holds", "undecided"]
    assert (found.classes["hat"]["fire_rate"], found.status) == (None, 0)
    write_policy(dict.fromkeys(DRUMS, (0.2, {"precision": 0.8})))
    assert audit(drums().filter(pl.col("label") != "hat")).classes["hat"]["verdict"] == "refuted"
    write_policy(dict.fromkeys(DRUMS, (0.5, {"recall": 0.8})), {"decide": "argmax"})
    assert "no scores of 'hat'" in audit(drums().drop("p_hat")).text


def test_a_prevalence_counts_only_for_rows_that_were_chosen_by_label(audit):
    spam_policy(precision=0.9, prevalence=0.01)
    rows = spam(490, 10, 10, 490)
    assert audit(rows).classes["positive"]["precision"] == 0.98
    found = audit(rows, "--sampled-by", "label")
    assert (found.status, found.classes["positive"]["precision"]) == (1, pytest.approx(0.0098 / (0.0098 + 0.0198)))
    spam_policy(precision=0.9)
    assert audit(rows, "--sampled-by", "label").classes["positive"]["precision"] is None


def test_one_bad_group_refutes_nothing_and_counts_are_rows(audit):
    spam_policy(precision=0.9)
    rows = spam(160, 40, 0, 200).with_columns(user=pl.int_range(pl.len()) // 40)
    assert audit(rows).status == 1
    assert audit(rows, "--group", "user").classes["positive"]["verdict"] == "undecided"
    assert audit(rows.rename({"user": "at"}), "--time", "at").status == 1  # too few times for periods
    counted = rows.group_by("label", "score").len("n")
    assert audit(counted, "--count", "n").classes == audit(rows).classes


def test_judged_predictions_give_only_precision(audit):
    write_policy(dict.fromkeys("ab", (0.5, {"precision": 0.9})))
    rows = spam(60, 40, 5, 100).rename({"label": "ok"}).with_columns(guess=pl.lit("a"))
    found = audit(rows, "--correct", "ok", "--class", "guess")
    assert (found.status, found.classes["a"]["precision"], found.classes["a"]["recall"]) == (1, 0.6, None)


def test_a_later_layer_cannot_show_a_recall_that_is_end_to_end(audit):
    spam_policy({"after": {"layer": "router", "class": "mail"}}, precision=0.9, recall=0.9, fpr=0.001)
    found = audit(spam(300, 10, 0, 300))
    assert [goal["verdict"] for goal in found.classes["positive"]["goals"]] == ["holds", "undecided", "undecided"]
    assert "after router / mail" in found.notes
    assert audit(spam(300, 10, 300, 300)).status == 1


def test_several_files_and_a_function_give_the_same_audit_and_name_no_row(audit, tmp_path):
    spam_policy(precision=0.9)
    rows = spam(60, 40, 5, 100)
    whole = audit(rows)
    rows.head(70).write_csv("monday.csv")
    rows.tail(-70).write_csv("tuesday.csv")
    (tmp_path / "logs.py").write_text("import polars\ndef rows():\n    return polars.read_csv('live.csv')\n")
    assert audit("monday.csv", "tuesday.csv").classes == audit("logs.py::rows").classes == whole.classes
    twice = audit(pl.concat([rows, rows]))
    assert twice.status == 4
    assert "secret" not in whole.text + twice.text + audit(rows, text=True).text


def test_the_config_names_the_columns_that_production_has(audit, tmp_path):
    spam_policy(precision=0.9)
    keys = "columns: {label: gold, score: p, group: user, fold: cv}, truth: old.csv, where: {split: test}"
    config = f"layers:\n  live: {{scores: old.csv, precision: 0.9, {keys}, blank_labels: negative}}\n"
    (tmp_path / "shipgate.yaml").write_text(config)
    rows = spam(60, 40, 5, 100).rename({"label": "gold", "score": "p"})
    found = audit(rows)
    assert (found.status, "lack the config's 'user'" in found.notes) == (1, True)
    assert audit(rows.rename({"p": "q"}), "--score", "q").status == 1
    assert audit(rows.drop("gold")).report["labelled"] == 0
    blanks = rows.with_columns(gold=pl.when(pl.col("gold") == 1).then(1))
    assert "--blank-labels skip" in audit(blanks).text
    assert audit(blanks, "--blank-labels", "negative").classes == found.classes


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("absent.csv", [], "absent.csv"),
        (spam(5, 5), ["--no-such-option"], "unrecognized"),
        (spam(5, 5), ["--layer", "lives"], "Did you mean 'live'"),
        (spam(5, 5), ["--prediction", "score"], "needs scores"),
        (spam(5, 5), ["--prevalence", "7"], "--prevalence takes"),
        (spam(5, 5), ["--config", "absent.yaml"], "There is no"),
        (spam(5, 5), [], "none of the labels"),
        (spam(5, 5).rename({"label": "true_label"}), [], "'true_label' may hold it"),
        (drums(), [], "spam"),
    ],
)
def test_bad_input_exits_4(audit, rows, options, message):
    write_policy({"spam": (0.5, {"precision": 0.9})})
    found = audit(rows, *options)
    assert (found.status, message in found.text, "Traceback" in found.text) == (4, True, False), found.text


def test_a_policy_that_cannot_be_audited_exits_4(audit, tmp_path):
    spam_policy(precision="high")
    assert "corrupt" in audit(spam(5, 5)).text
    assert "--layer" in audit(spam(5, 5), policy=ROOT / "tests/format_2/policy.json").text
    assert "--prediction" in audit(spam(5, 5), "--layer", "hard", policy=ROOT / "tests/format_2/policy.json").text
    shutil.copy("live.csv", "policy.json")
    assert audit(spam(5, 5)).status == audit(spam(5, 5), policy="absent.json").status == main(["audit"]) == 4


def test_a_review_tier_is_graded_with_its_queue(audit):
    review = {"threshold": 0.05, "portable_threshold": None, "target": {"recall": 0.9}, "rate": 0.1}
    write_policy({"positive": (0.5, {"precision": 0.9})}, review=review)
    lost = spam(0, 0, 100, 600).with_columns(id=pl.col("id") + "b", score=0.01)
    rows = pl.concat([spam(196, 4, 40, 60), lost])
    found, policy = audit(rows), load_policy("policy.json")
    queue = sum(policy.decide("live", {"positive": score}) == [("positive", "review")] for score in rows["score"])
    entry = found.classes["positive"]
    assert (found.status, entry["goals"][0]["verdict"], entry["review"]["verdict"]) == (1, "holds", "refuted")
    assert (entry["review"]["fired"], found.report["review_rate"]) == (queue, queue / 1000)
    assert entry["review"]["recall"] == 236 / 336
    assert audit(labelled_where(rows, pl.col("score") > 0.05)).classes["positive"]["review"]["verdict"] == "undecided"


@pytest.mark.parametrize(
    "design", ["", "columns: {group: take, weight: w, fold: none}", "columns: {time: take, weight: w, fold: none}"]
)
def test_the_gates_own_rows_get_the_gates_own_figures(project, capsys, design):
    rows = drums().with_columns(take=pl.int_range(pl.len()) // 6, w=1 + pl.int_range(pl.len()) % 4)
    rows.write_csv("drums.csv")
    project.configure(f"threshold: 0.8\nrecall: 0.7\nmin_precision: 0.95\n{design}")
    gated = project.run("--shipgate-report=policy:policy.json")
    assert gated.ret == 0, gated.text
    (layer,) = run_gate(find_config(project.path / "shipgate.yaml"), None, ReportNeeds()).layers
    capsys.readouterr()
    assert main(["audit", "policy.json", "drums.csv", "--json"]) == 0
    for entry in json.loads(capsys.readouterr().out)["classes"]:
        fires = (rows[f"p_{entry['name']}"] >= 0.8).to_numpy()
        rate = np.average(fires, weights=rows["w"] if design else None)
        assert (entry["verdict"], entry["fired"]) == ("holds", fires.sum())
        assert [entry["fire_rate"], entry["fire_rate_at_gating"]] == pytest.approx([rate, rate])
        verified = next(result for result in layer.classes if result.name == entry["name"]).measured.verified
        assert [goal["lower"] for goal in entry["goals"]] == pytest.approx([goal.supports for goal in verified])
    drums((2, 2, 2)).write_csv("live.csv")
    assert main(["audit", "policy.json", "live.csv", "--group", "none"]) == 1
    assert "shipgate audit: REFUTED (3 refuted)" in capsys.readouterr().out


def test_a_gated_review_tier_is_audited(project, capsys):
    project.scores((3.5, 3.5, 3.5), 3000)
    project.write("shipgate.yaml", "layers: {drums: {scores: drums.csv, precision: 0.97, review: {recall: 0.97}}}")
    assert project.run("--shipgate-report=policy:policy.json").ret == 0
    capsys.readouterr()
    assert main(["audit", "policy.json", "drums.csv", "--json"]) == 0
    report, policy = json.loads(capsys.readouterr().out), load_policy("policy.json")
    rows = pl.read_csv("drums.csv").to_dicts()
    decisions = [policy.decide("drums", {name: row[f"p_{name}"] for name in DRUMS}) for row in rows]
    assert report["review_rate"] == np.mean([any(tier == "review" for _, tier in row) for row in decisions]) > 0
    for entry in report["classes"]:
        assert entry["review"]["fired"] == sum((entry["name"], "review") in row for row in decisions)
        assert entry["review"]["fire_rate"] == pytest.approx(entry["review"]["fire_rate_at_gating"])
        assert entry["review"]["verdict"] == "holds"


def test_a_limit_that_is_refuted_is_told_and_raises_no_alarm(audit):
    write_policy({"positive": (0.5, {"precision": 0.9})}, limits={"min_recall": 0.5})
    found = audit(spam(100, 0, 300, 500))
    assert (found.status, "past its limit, `min_recall: 0.5`" in found.notes) == (0, True)


def as_lists(rows):
    return rows.select("label", score=pl.concat_list(pl.col("^p_.*$")))


def as_pairs(rows):
    pairs = (pl.struct(label=pl.lit(name), score=pl.col(f"p_{name}")) for name in DRUMS)
    return rows.select("label", score=pl.concat_list(pairs))


NUMBERED = pl.col("label").replace_strict(DRUMS, [0, 1, 2], default=None)
LAYOUTS = {
    "a matrix": (as_lists, ["--class-names", "kick,snare,hat"]),
    "numbered labels": (lambda rows: as_lists(rows).with_columns(NUMBERED), ["--class-names", "kick,snare,hat"]),
    "pairs": (as_pairs, []),
    "bare names": (lambda rows: rows.rename(lambda name: name.removeprefix("p_")), []),
    "labels in capitals": (lambda rows: rows.with_columns(pl.col("label").str.to_uppercase()), []),
    "NA for a blank": (lambda rows: rows.with_columns(pl.col("label").fill_null("NA")), []),
    "a marker": (lambda rows: rows.with_columns(pl.col("label").fill_null("?")), ["--unlabelled", "?"]),
    "lists of labels": (
        lambda rows: rows.with_columns(label=pl.when(pl.col("label").is_not_null()).then(pl.concat_list("label"))),
        [],
    ),
    "float32": (lambda rows: rows.with_columns(pl.col("^p_.*$").cast(pl.Float32)), []),
}


@pytest.mark.parametrize("every", [4, 100, 10**6], ids=["some", "one", "none"])
@pytest.mark.parametrize(("rewritten", "options"), LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_audit_with_any_share_of_labels(audit, rewritten, options, every):
    write_policy(dict.fromkeys(DRUMS, (0.4, {"precision": 0.9})))
    rows = labelled_where(drums((3, 3, 3), 120), pl.int_range(1, pl.len() + 1) % every == 0)
    rewritten(rows).write_parquet("live.parquet")
    plain, found = audit(rows), audit("live.parquet", *options)
    assert plain.report["labelled"] == 120 // every
    assert found.classes == plain.classes, found.text


@pytest.mark.parametrize("words", [(1, 0), ("Yes", "No"), ("Y", "N"), (True, False)])
@pytest.mark.parametrize("right", [0, 30, 50])
def test_binary_hard_labels_need_no_label_of_either_kind(audit, words, right):
    write_policy({"positive": (1, {"precision": 0.9})}, {"rule": "hard labels"})
    yes, no = words
    rows = pl.DataFrame({"guess": [yes] * 50 + [no] * 70, "label": [yes] * right + [no] * (50 - right) + [None] * 70})
    found = audit(rows, "--prediction", "guess")
    assert found.status == (right < 50), found.text
    assert (found.classes["positive"]["fired"], found.classes["positive"]["precision"]) == (50, right / 50)


def test_errors_that_grow_with_time_keep_a_goal_from_holding(audit):
    spam_policy(precision=0.9)
    hour = np.arange(4000)
    rows = pl.DataFrame({"at": hour, "label": 1 - ((hour >= 3000) & (hour % 7 == 0)), "score": 0.6 + hour % 97 / 300})
    assert audit(rows).classes["positive"]["verdict"] == "holds"
    found = audit(rows, "--time", "at")
    assert (found.classes["positive"]["verdict"], "grow with time" in found.notes) == ("undecided", True)


def test_labels_that_copy_the_scores_show_no_goal(audit):
    spam_policy(precision=0.9)
    score = np.random.default_rng(0).random(2000)
    found = audit(pl.DataFrame({"label": (score >= 0.5) * 1, "score": score}))
    assert (found.classes["positive"]["verdict"], "may be misread" in found.notes) == ("undecided", True)


def test_ids_are_refused_as_labels(audit):
    write_policy({"spam": (0.5, {"precision": 0.9})})
    found = audit(spam(5, 5), "--label", "id")
    assert (found.status, "secret" in found.text) == (4, False)


def gated(rows, keys):
    """Write the policy of a real gate on these rows, and leave its config in place."""
    rows.write_csv("gate.csv")
    Path("shipgate.yaml").write_text(f"layers: {{live: {{scores: gate.csv, {keys}}}}}")
    result = run_gate(find_config(Path("shipgate.yaml").absolute()), None, ReportNeeds(portable=True))
    Path("policy.json").write_text(render_policy(result, None))


def test_the_gate_s_way_with_blank_scores_hides_no_miss_in_production(audit):
    gated(spam(300, 0, tn=300), "recall: 0.9, blank_scores: skip")
    rows = spam(300, 0, tn=300).with_columns(pl.when(pl.int_range(600) % 2 == 0).then("score").alias("score"))
    assert [audit(rows).classes["positive"][key] for key in ("verdict", "recall")] == ["refuted", 0.5]
    assert audit(rows, "--blank-scores", "skip").classes["positive"]["recall"] == 1


def test_under_argmax_a_class_that_only_competes_must_have_its_scores(audit):
    gated(drums(), "decide: argmax, recall: 0.9, ignore: [hat]")
    assert audit(drums((9, 9, 9))).report["verdict"] == "holds"
    without = audit(drums((9, 9, 9)).drop("p_hat"))
    assert (without.status, "no scores of 'hat'" in without.text) == (4, True)
    older = json.loads(Path("policy.json").read_text())
    Path("policy.json").write_text(json.dumps({key: value for key, value in older.items() if key != "reading"}))
    assert audit(drums((9, 9, 9)).drop("p_hat")).report["verdict"] == "undecided"


def test_a_label_that_the_model_never_scored_is_no_rival(audit):
    gated(drums().drop("p_hat"), "decide: argmax, recall: 0.9, ignore: [hat]")
    assert audit(drums((9, 9, 9)).drop("p_hat")).report["verdict"] == "holds"


def test_without_a_config_the_groups_of_the_gate_are_asked_for(audit):
    gated(spam(300, 0, tn=300).with_columns(user=pl.int_range(600) // 2), "precision: 0.9, columns: {group: user}")
    Path("shipgate.yaml").unlink()
    rows = spam(70, 0, tn=70).with_columns(user=pl.int_range(140) // 10)
    assert (audit(rows).status, "--group NAME" in audit(rows).text) == (4, True)
    assert [audit(rows, "--group", name).report["verdict"] for name in ("user", "none")] == ["undecided", "holds"]


def test_without_a_config_every_positive_label_still_counts(audit):
    rows = spam(300, 0, tn=300).with_columns(label=pl.Series(["spam", "phish"] * 150 + ["ham"] * 300))
    gated(rows, "precision: 0.9, positive: [spam, phish]")
    Path("shipgate.yaml").unlink()
    assert audit(rows).classes["spam"]["precision"] == 1

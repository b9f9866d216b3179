"""Row ids appear only in `rows` and in the JSON and HTML reports, whatever goes wrong."""

import json
import re

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import ShipgateError, calibrate, evaluate
from pytest_shipgate.cli.main import main
from tests.conftest import drums

pytestmark = pytest.mark.usefixtures("without_fragility")

MARK = "secret"
IDS = [f"{MARK}{row}@example.org" for row in range(300)]
ROWS = drums((5, 1, 1), 300).with_columns(id=pl.Series(IDS))
SCORES, TRUTH = ROWS.drop("label"), ROWS.select("id", "label")
LONG = ROWS.unpivot(index=["id", "label"], on=["p_kick", "p_hat"], variable_name="guess", value_name="score")
LONG = LONG.with_columns(pl.col("guess").str.strip_prefix("p_"))
BINARY = ROWS.select("id", label=pl.col("label") == "hat", score="p_hat")
RECORDS = {row.pop("id"): row for row in BINARY.to_dicts()}
JOINED, BY_CLASS = "truth: t.csv", "columns: {class: guess}"
AFTER = "after: {layer: router, class: kick}"

# By name: the score file, the layer's keys, the truth file, and what must be said in place of an id.
FAILURES = {
    "weak classes": (ROWS, "", None, r"s\.csv:\d+ \(score .* pytest-shipgate rows"),
    "a locked threshold": (ROWS, "threshold: 0.1", None, "pytest-shipgate rows"),
    "a joined truth": (SCORES, JOINED, TRUTH.reverse(), r"s\.csv:\d+ \(score"),
    "a long file": (LONG, BY_CLASS, None, r"s\.csv:\d+ \(score"),
    "hard labels": (ROWS.select("id", "label", said=pl.lit("hat")), "columns: {prediction: said}", None, "refuted"),
    "an id of two columns": (ROWS.with_columns(take=1), "columns: {id: [id, take]}", None, r"s\.csv:\d+ \(score"),
    "a repeated id": (pl.concat([ROWS, ROWS[7]]), "", None, r"s\.csv:302: .* s\.csv:9"),
    "no truth for an id": (SCORES, JOINED, TRUTH[1:], r"s\.csv:2: .* missing from t\.csv"),
    "no score for an id": (SCORES[1:], JOINED, TRUTH, r"t\.csv:2: .* missing from s\.csv"),
    "ids spelt otherwise": (SCORES, JOINED, TRUTH.with_columns(pl.col("id") + "x"), "No id is in both"),
    "another order": (SCORES.rename({"id": "a"}), JOINED, TRUTH.rename({"id": "a"}).reverse(), "another order"),
    "two labels": (pl.concat([LONG, LONG[0].with_columns(label=pl.lit("hat"))]), BY_CLASS, None, r"s\.csv:602"),
    "two scores": (pl.concat([LONG, LONG[0].with_columns(score=0.1)]), BY_CLASS, None, "conflicting scores"),
    "a group in two folds": (
        pl.concat([ROWS, ROWS[0].with_columns(fold=pl.lit(3, pl.Int64))]),
        "columns: {group: id, id: none}",
        None,
        r"s\.csv:302: .*straddles",
    ),
    "repeated samples": (pl.concat([ROWS] * 2).rename({"id": "row_id"}), "", None, r"s\.csv:2 and s\.csv:302"),
    "a cascade that lacks rows": (ROWS[30:], AFTER, None, r"such as the one at router\.csv:2\b"),
    "`where` on the id": (ROWS, "where: {id: nobody}", None, "keeps no row"),
    "slices by the id": (ROWS[:60], "slices: [id]", None, "coarser column"),
    "the id as the score": (BINARY, "columns: {score: id}", None, r"s\.csv:2: .*not a number"),
    "the id as the weight": (BINARY, "columns: {weight: id}", None, r"s\.csv:2: .*not a number"),
    "the id as the time": (BINARY, "columns: {time: id}", None, r"s\.csv:2: .*not a time"),
    "the id as the label": (BINARY, "columns: {label: id}", None, "names the rows"),
    "the id as the fold": (BINARY[:50], "columns: {fold: id}", None, "drums"),
    "no header": (BINARY.write_csv(include_header=False), "", None, "no header"),
    "no header, and spaces": (BINARY.write_csv(include_header=False, separator=" "), "", None, "no header"),
    "a ragged row": (BINARY.write_csv() + f"{IDS[0]}x,a,b,c,d\n", "", None, r"s\.csv:302"),
    "an open quote": (BINARY.write_csv() + f'"{IDS[0]}x,true,0.5\n', "", None, r"s\.csv:302"),
    "records by id": (json.dumps(RECORDS), "", None, r"s\.json, record \d+ \(score"),
    "a repeated key": (json.dumps(RECORDS)[:-1] + f', "{IDS[0]}": {{}}}}', "", None, r"s\.json:1"),
    "scores by id": (json.dumps(dict.fromkeys(IDS, 0.5)), JOINED, TRUTH, r"s\.json"),
    "lists of scores by id": (json.dumps({name: [0.5, 0.2, 0.3] for name in IDS}), JOINED, TRUTH, r"s\.json"),
}


@pytest.mark.parametrize(("scores", "keys", "truth", "said"), FAILURES.values(), ids=range(len(FAILURES)))
def test_no_failure_prints_an_id(project, monkeypatch, scores, keys, truth, said):
    name = "s.json" if isinstance(scores, str) and scores.startswith("{") else "s.csv"
    project.write(name, scores if isinstance(scores, str) else scores.write_csv())
    project.write("t.csv", "" if truth is None else truth.write_csv())
    project.write("router.csv", ROWS.write_csv())
    router = "  router: {scores: router.csv, ignore: [snare, hat]}\n" if keys == AFTER else ""
    project.write(
        "shipgate.yaml", f"defaults: {{precision: 0.9}}\nlayers:\n{router}  drums: {{scores: {name}, {keys}}}"
    )
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.path / "summary.md"))
    result = project.run("-v", "--junitxml=junit.xml", "--shipgate-report=md:report.md")

    assert result.ret == 1
    assert "::error" in result.text
    assert re.search(said, result.text), result.text
    messages = [entry["message"] or "" for entry in result.classes.values()]
    for text in (result.text, *map(project.read, ("junit.xml", "report.md", "summary.md")), *messages):
        assert MARK not in text


@pytest.mark.parametrize("by_id", [RECORDS, dict.fromkeys(IDS, 0.5)], ids=["records", "scores"])
def test_a_function_s_dict_by_id_is_refused_without_naming_one(project, by_id):
    project.write("rows.py", f"def load():\n    return {by_id!r}")
    project.write("shipgate.yaml", "layers: {drums: {scores: rows.py::load, precision: 0.9}}")
    result = project.run()
    assert (result.ret, "Return a list of dicts" in result.text, MARK in result.text) == (1, True, False)


def test_the_line_is_that_of_the_row_which_the_report_and_rows_name(project, capsys):
    ROWS.write_csv(project.path / "drums.csv")
    entry = project.run("--shipgate").classes["hat"]
    named = [row["id"] for row in entry["diagnosis"]["false_positives"]["top"]]
    lines = re.findall(r"drums\.csv:(\d+) \(score", entry["message"])
    assert [IDS[int(line) - 2] for line in lines] == named != []
    capsys.readouterr()
    main(["rows", "drums", "hat"])
    assert MARK in capsys.readouterr().out


def test_results_in_python_name_rows_by_index():
    one = calibrate(BINARY["label"], BINARY["score"], ids=IDS, precision=0.9)
    every = evaluate(ROWS["label"], ROWS.select("^p_.*$"), ids=IDS, precision=0.9)
    assert re.search(r"index \d+ \(score", one.message)
    assert MARK not in f"{one.message} {one!r} {every!r} {one.diagnosis!r} {every._repr_html_()}"
    with pytest.raises(ShipgateError, match=r"index 300: .* index 0") as caught:
        calibrate([*BINARY["label"], True], [*BINARY["score"], 0.5], ids=[*IDS, IDS[0]], precision=0.9)
    assert MARK not in str(caught.value)


def test_a_traceback_does_not_show_the_ids_among_its_arguments(project):
    np.save(project.path / "ids.npy", [*IDS[:-1], IDS[0]])
    project.write("shipgate.yaml", "layers:\n  spam: {scores: fixture, precision: 0.9}\n")
    project.write(
        "test_model.py",
        """
        import numpy as np
        from pytest_shipgate import calibrate, evaluate

        def rows():
            return {"y_true": [0, 1] * 150, "predictions": [0, 1] * 150, "ids": np.load("ids.npy").tolist()}

        def test_calibrate():
            calibrate(**rows(), precision=0.9)

        def test_evaluate():
            evaluate(**rows(), precision=0.9)

        def test_fed(shipgate):
            shipgate.check("spam", **rows())

        def test_misspelt(shipgate):
            shipgate.check("spma", **rows())
        """,
    )
    result = project.run("--tb=long", "--showlocals", "test_model.py")
    assert all(f"FAILED test_model.py::test_{name}" in result.text for name in ("calibrate", "evaluate", "misspelt"))
    assert MARK not in result.text

"""`columns.time`, through real runs."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import ShipgateError, calibrate
from pytest_shipgate.reports.plots import plot_fields

pytestmark = pytest.mark.usefixtures("without_fragility")

START = datetime(2024, 1, 1)


def stream(drift=0.0, size=2000, seed=0, separation=3.6, step=False):
    """Hourly rows, of which three in ten are positive. With time, the two labels come closer by `drift`."""
    rng, hours = np.random.default_rng(seed), np.arange(size)
    label, moved = rng.random(size) < 0.3, drift * ((hours >= 0.75 * size) if step else hours / size)
    score = 10 + np.random.default_rng([seed, 1]).normal(size=size) + np.where(label, separation - moved / 2, moved / 2)
    when = [START + timedelta(hours=int(hour)) for hour in hours]
    return pl.DataFrame({"id": hours, "when": when, "label": label.astype(int), "score": score.round(6)})


def configure(project, keys="precision: 0.9", columns="time: when", file="s.csv", top=""):
    project.write("shipgate.yaml", f"{top}layers:\n  spam: {{scores: {file}, columns: {{{columns}}}, {keys}}}\n")


def gate(project, rows, *args, **config):
    rows.write_csv(project.path / "s.csv")
    configure(project, **config)
    run = project.run("--shipgate", *args)
    run.found = run.classes.get("positive")
    return run


def judged(rows, **keys):
    return calibrate(rows["label"], rows["score"], time=rows["when"], **keys)


def test_without_drift_it_is_the_gate_with_periods_as_groups_and_folds(project):
    rows = stream().with_columns(period=pl.col("id") // 50, part=pl.col("id") // 400)
    timed = gate(project, rows.sample(fraction=1, shuffle=True, seed=0))
    grouped = gate(project, rows, columns="group: period, fold: part")
    for field in ("status", "threshold", "fold_thresholds", "held_out", "effective_rows"):
        assert timed.found[field] == grouped.found[field]
    assert (timed.found["status"], grouped.found["periods"]) == ("pass", None)
    for found, quarter in zip(timed.found["periods"], rows.iter_slices(500), strict=True):
        fired = quarter.filter(pl.col("score") >= timed.found["threshold"])["label"]
        assert (found["tp"], found["fp"]) == (fired.sum(), len(fired) - fired.sum())
        assert [datetime.fromisoformat(found[end]) for end in ("first", "last")] == [*quarter["when"][[0, -1]]]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "arrow", "xlsx"])
def test_every_format_gives_the_result_of_the_arrays(project, suffix):
    rows, path = stream(1.2, size=800).sample(fraction=1, shuffle=True, seed=0), project.path / f"s.{suffix}"
    if suffix == "xlsx":
        pytest.importorskip("xlsxwriter")
    writers = {"parquet": rows.write_parquet, "jsonl": rows.write_ndjson, "arrow": rows.write_ipc}
    writers.get(suffix, rows.write_excel)(path)
    configure(project, "precision: 0.8", file=path.name)
    found, expected = project.run("--shipgate").classes["positive"], judged(rows, precision=0.8)
    assert found["threshold"] == expected.threshold is not None
    assert found["periods"][1]["first"] == "2024-01-09T08:00:00"


@pytest.mark.parametrize("keys", ["precision: 0.9", "precision: 0.9, threshold: 12.4"])
def test_a_class_that_the_latest_rows_cannot_carry_fails_for_drift(project, keys):
    rows = stream(3.2, step=True)
    run = gate(project, rows, keys=keys)
    assert (run.ret, run.found["failed"], run.found["diagnosis"]["cause"]) == (1, ["reach"], "drift")
    assert "cannot hold 90% precision on its latest rows" in run.text
    for found, quarter in zip(run.found["periods"], rows.iter_slices(500), strict=True):
        fired = quarter.filter(pl.col("score") >= found["threshold"])["label"]
        assert f"{found['last']}: {fired.mean():.1%} ({fired.sum()} of {len(fired)} right)" in run.text


def test_a_model_that_was_never_good_enough_is_not_said_to_drift():
    assert judged(stream(0.8, separation=0.8), precision=0.95).diagnosis.cause == "model"


def test_drift_is_the_same_for_distances_and_is_found_in_hard_labels():
    rows = stream(3.2, step=True)
    distances = judged(rows.with_columns(-pl.col("score")), precision=0.9, lower_is_better=True)
    assert distances.diagnosis.outdated_threshold == -judged(rows, precision=0.9).diagnosis.outdated_threshold
    for goal in ({"precision": 0.8}, {"recall": 0.7}, {"fpr": 0.1}):
        found = calibrate(rows["label"], predictions=rows["score"] > 12, time=rows["when"], **goal)
        assert (found.failed, found.diagnosis.cause) == (["reach"], "drift")


@pytest.mark.parametrize(("key", "level"), [("precision", 0.97), ("recall", 0.99), ("fpr", 0.002)])
def test_a_suggested_target_passes_when_it_is_followed(key, level):
    for seed in range(3):
        rows = stream(2, seed=seed)
        suggestion = judged(rows, **{key: level}).suggestion
        assert judged(rows, **{key: suggestion.goal.level}).passed


def test_under_drift_a_suggestion_names_the_recall_that_would_ship():
    rows = stream(3.2, step=True)
    suggestion = judged(rows, precision=0.9).suggestion
    followed = judged(rows, precision=suggestion.precision)
    shipped = (rows.filter(label=1)["score"] >= followed.threshold).mean()
    assert suggestion.recall == pytest.approx(shipped)
    assert shipped < followed.held_out.recall


def test_a_threshold_that_the_latest_rows_raise_is_noted_and_plotted(project):
    rows = stream(1.5, size=3000, step=True)
    run = gate(project, rows, "--shipgate-report=html:report.html", keys="precision: 0.8")
    latest = calibrate(rows["label"][2250:], rows["score"][2250:], precision=0.8)
    assert (run.ret, run.found["threshold"]) == (0, latest.threshold)
    assert any("held to the latest quarter" in note for note in run.report["layers"][0]["notes"])
    result = judged(rows, precision=0.8)
    expected = [quarter["precision"] for quarter in run.found["periods"]]
    assert plot_fields(result._pictured())["precision_by_quarter"] == expected
    assert expected in [list(trace.y) for trace in result.plot().data]
    assert "$precision_by_quarter" in project.read("report.html")


def test_a_group_lies_in_the_period_of_its_first_row():
    rows = stream()
    user = np.arange(2000) % 1000  # each comes back 1,000 hours later
    found = judged(rows, precision=0.8, groups=user)
    expected = calibrate(rows["label"], rows["score"], precision=0.8, groups=user // 25, folds=user // 200)
    assert found.threshold == expected.threshold is not None
    assert found.fold_thresholds == expected.fold_thresholds
    assert judged(stream(3.2, step=True), precision=0.9, groups=user).diagnosis.cause == "drift"


def test_given_folds_stay_and_split_the_periods():
    rows, hours = stream(), np.arange(2000)
    keys = {"precision": 0.9, "folds": hours % 3, "weights": 1 + hours % 2}
    found, expected = (
        judged(rows, **keys),
        calibrate(rows["label"], rows["score"], groups=hours // 50 * 3 + hours % 3, **keys),
    )
    assert found.threshold == expected.threshold is not None
    assert found.fold_thresholds == expected.fold_thresholds


def test_counted_rows_take_their_folds_and_their_trend_from_time(project):
    rows = stream(3.2, step=True).select("label", pl.col("score").round(1), when=pl.col("id") // 50)
    run = gate(project, rows.group_by(pl.all()).len("n"), columns="time: when, count: n")
    assert run.found["diagnosis"]["cause"] == "drift"
    assert [sum(quarter[key] for key in ("tp", "fp", "fn", "tn")) for quarter in run.found["periods"]] == [500] * 4


def test_a_later_layer_of_a_cascade_drifts_on_the_rows_that_reach_it(project):
    stream(separation=6).write_csv(project.path / "first.csv")
    rows = stream(3.2, step=True).with_columns(label=pl.col("label") * (pl.col("id") % 3 > 0))
    noise = np.random.default_rng(5).normal(size=2000)
    rows.with_columns(score=10 + pl.Series(noise) + 4 * pl.col("label") * (pl.col("id") < 1500)).write_csv(
        project.path / "s.csv"
    )
    project.write(
        "shipgate.yaml",
        """
        defaults: {precision: 0.9}
        layers:
          first: {scores: first.csv, columns: {time: when}}
          second: {scores: s.csv, columns: {time: when}, after: {layer: first, class: positive}}
        """,
    )
    first, second = (layer["classes"][0] for layer in project.run("--shipgate").report["layers"])
    assert (first["status"], second["diagnosis"]["cause"]) == ("pass", "drift")


def test_bad_times_are_refused_with_a_place_and_a_remedy(project):
    rows = stream(size=400)
    blank = rows.with_columns(pl.when(pl.col("id") != 7).then("when"))
    assert "s.csv:9: the time in 'when' is blank" in gate(project, blank).text
    with pytest.raises(ShipgateError, match=r"too few distinct times for 5 folds.* 3 periods.*`folds: 3`"):
        judged(rows.with_columns(when=pl.col("id") % 3), precision=0.8)
    assert len(judged(rows.with_columns(when=pl.col("id") % 3), precision=0.8, folds=3).fold_thresholds) == 3
    with pytest.raises(ShipgateError, match="40 periods, too few for 41 folds"):
        judged(rows, precision=0.8, folds=41)


def test_adding_the_key_is_a_changed_setting_and_hides_no_drop(project):
    top = "baseline: baseline.json\n"
    gate(project, stream(), "--shipgate-update", columns="", top=top)
    project.commit()
    run = gate(project, stream(), top=top)
    assert (run.found["failed"], run.found["regression"]["state"]) == (["regression"], "settings")
    assert "`time` went from none to true" in run.text
    for separation, state in ((3.6, "settings"), (3.0, "dropped")):
        gate(project, stream(separation=separation), "--shipgate-update", top=top)
        assert project.run("--shipgate", "--shipgate-against=main").classes["positive"]["regression"]["state"] == state


def test_the_regression_test_stays_paired_when_rows_are_appended(project):
    top, rows = "baseline: baseline.json\n", stream(size=4200, separation=3).drop("id")
    gate(project, rows[:4000], "--shipgate-update", top=top)
    same = gate(project, rows.reverse(), top=top).found["regression"]
    unpaired = gate(project, rows[200:], top=top).found["regression"]
    assert (same["state"], unpaired["state"]) == ("same", "same")
    assert same["noise"] < unpaired["noise"] / 2.5
    worse = stream(size=4200, separation=2.8).drop("id")
    assert gate(project, worse, top=top).found["regression"]["state"] == "dropped"


def test_an_adopted_gate_keeps_no_class_whose_latest_rows_have_drifted_away(project):
    top = "baseline: baseline.json\n"
    gate(project, stream(), "--shipgate-adopt", top=top)
    found = gate(project, stream(5, step=True), "--shipgate-update", top=top).found
    assert (found["kept"], found["threshold"], found["diagnosis"]["cause"]) == (False, None, "drift")


def test_the_fixture_takes_times(project):
    stream(3.2, step=True).write_parquet(project.path / "s.parquet")
    project.write("shipgate.yaml", "layers:\n  spam: {scores: fixture, precision: 0.9}\n")
    project.write(
        "test_spam.py",
        """
        import polars as pl
        def test_spam(shipgate):
            rows = pl.read_parquet("s.parquet")
            shipgate.check("spam", rows["label"], rows["score"], time=rows["when"])
        """,
    )
    assert project.run("--shipgate").classes["positive"]["diagnosis"]["cause"] == "drift"


def test_a_gate_without_the_key_is_told_of_drift_or_runs_and_otherwise_not(project):
    hint = "so a threshold may not hold later. Set `columns: {time: 'timestamp'}`."
    steady, drifting = (stream(drift, step=True).rename({"when": "timestamp"}) for drift in (0, 2))
    runs = steady.with_columns(pl.col("score") + pl.col("label") * (pl.col("id") // 100 % 2 * 2))
    assert hint not in gate(project, steady.sort("score"), columns="").text
    assert hint not in gate(project, drifting, columns="time: timestamp").text
    assert hint not in gate(project, drifting.with_columns(timestamp=pl.lit("01/02/2024")), columns="").text
    assert f"the errors of 'positive' grow, {hint}" in gate(project, drifting.reverse(), columns="").text
    assert f"the positives of 'positive' come in runs, {hint}" in gate(project, runs.sort("score"), columns="").text

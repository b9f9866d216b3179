"""Projects that use every target key, check, flag and function of the first release."""

import shutil
from pathlib import Path

import polars as pl

from pytest_shipgate import calibrate, evaluate
from tests.released.rows import FAIR, NAMES, STRONG, WEAK, made_up

HERE = Path(__file__).parent


def demo(folder):
    shutil.copytree(HERE.parent.parent / "examples/scores", "scores")
    folder.write(
        "shipgate.yaml",
        """
        defaults: {precision: 0.95, min_support: 20}
        layers:
          digits: {scores: scores/digits.csv, min_recall: 0.7, shipped_threshold: 0.85}
          iris:
            scores: scores/iris.csv
            columns: {score: margin}
            positive: virginica
            precision: 0.8
            classes: {virginica: {waive: {reason: it is drowned in noise, checks: [reach]}}}
        """,
    )
    folder.run("the demo", "--shipgate", "shipgate.yaml")


def checks(folder):
    rows = made_up(1500, (STRONG, FAIR, WEAK))
    rows.write_csv("rows.csv")
    rows.head(75).write_csv("few.csv")
    rows.drop("p_hat").write_csv("unscored.csv")
    rows.with_columns((pl.col("^p_.*$") * 1000).round() - 500).write_csv("signed.csv")
    for name, where in {
        "site": (pl.col("site") == "south") & (pl.col("fold") < 2),
        "fold": pl.col("fold") == 0,
    }.items():
        mislabelled = pl.when(where & (pl.col("label") == "kick")).then(pl.lit("hat")).otherwise("label")
        rows.with_columns(label=mislabelled).write_csv(f"bad_{name}.csv")
    folder.write(
        "shipgate.yaml",
        """
        defaults: {precision: 0.9}
        layers:
          plain: {scores: rows.csv, classes: {gong: {precision: 0.5}}}
          few: {scores: few.csv, min_support: 10, precision: 0.88}
          unscored: {scores: unscored.csv, ignore: [kick, snare]}
          strict: {scores: rows.csv, method: strict, confidence: 0.99, ignore: [hat]}
          trimmed: {scores: rows.csv, trim: true, confidence: 0.5, min_support: 50, ignore: [hat]}
          limits:
            scores: rows.csv
            min_recall: 0.9
            ignore: [hat]
            classes: {kick: {max_swing: 0.0001, min_recall: none}, snare: {max_recall_swing: 0.001}}
          floored: {scores: rows.csv, floor: 0.6, ignore: [hat, snare]}
          signed: {scores: signed.csv, ignore: [hat, snare]}
          no floor: {scores: rows.csv, floor: none, ignore: [hat, snare]}
          shipped:
            scores: rows.csv
            shipped_threshold: 0.3
            ignore: [hat]
            classes: {kick: {shipped_threshold: 0.55}}
          sliced: {scores: bad_site.csv, slices: [site], precision: 0.72, ignore: [hat, snare]}
          uneven: {scores: bad_fold.csv, precision: 0.77, ignore: [hat, snare]}
          waived:
            scores: rows.csv
            min_recall: 0.95
            classes:
              kick: {waive: {reason: not needed}, min_recall: 0.5}
              snare: {waive: {reason: few takes, until: 2999-01-01, checks: [recall]}}
              hat: {waive: {reason: long ago, until: 2020-01-01}}
          grouped: {scores: rows.csv, columns: {group: take, fold: none}, ignore: [hat]}
        """,
    )
    folder.run("every check", "-ra")


def selection(folder):
    made_up().write_csv("rows.csv")
    folder.write("shipgate.yaml", "layers: {drums: {scores: rows.csv, precision: 0.9}}")
    folder.run("brief: verbose", "-v", "-m", "shipgate")
    folder.run("brief: incomplete", "-k", "kick")
    folder.run("brief: partial", "-k", "kick", "--shipgate-partial")
    folder.run("brief: one node", "shipgate.yaml::drums::snare")
    folder.run("listing", "--collect-only", "-q")
    Path("shipgate.yaml").rename("gate.yaml")
    folder.write("pytest.ini", "[pytest]\nshipgate_config = gate.yaml\n")
    folder.run("brief: the ini key")


def fixture(folder):
    made_up(skills=(STRONG, FAIR, WEAK)).write_csv("rows.csv")
    folder.write(
        "shipgate.yaml",
        """
        defaults: {precision: 0.9}
        layers:
          fed: {scores: fixture, classes: {hat: {waive: {reason: too quiet}}}}
          failing: {scores: fixture, ignore: [kick]}
        """,
    )
    folder.write(
        "test_released_model.py",
        """
        import polars as pl

        def test_fed(shipgate):
            rows = pl.read_csv("rows.csv")
            scores, names = rows.select("^p_.*$").to_numpy(), ["kick", "snare", "hat"]
            extras = {"folds": rows["fold"], "ids": rows["id"], "slices": {"site": rows["site"]}}
            assert shipgate.check("fed", rows["label"], scores, classes=names, **extras).passed

        def test_failing(shipgate):
            rows = pl.read_csv("rows.csv")
            shipgate.check("failing", rows["label"], rows.select(kick="p_kick", snare="p_snare", hat="p_hat"))
        """,
    )
    folder.run("brief: fed by tests")
    folder.run("brief: one never fed", "-k", "test_fed")


def _drums(folder, keys=""):
    layer = f"scores: rows.csv, precision: 0.9, {keys}"
    folder.write("shipgate.yaml", f"baseline: baseline.json\nlayers:\n  drums: {{{layer}}}\n")


def history(folder):
    folder.git("init", "-b", "main")
    _drums(folder)
    made_up(2400, (STRONG, STRONG, FAIR)).write_csv("rows.csv")
    folder.run("the first baseline", "--shipgate-update")
    folder.commit("Track recall")
    folder.run("unchanged")
    folder.git("switch", "-c", "change")
    made_up(2400, (STRONG, FAIR, STRONG)).write_csv("rows.csv")
    folder.run("a drop and a gain")
    folder.run("brief: accepted", "--shipgate-update")
    folder.run("against main", "--shipgate-against=main")
    _drums(folder, "regression_margin: 0.9, classes: {snare: {waive: {reason: smaller, checks: [regression]}}}")
    folder.run("waived against main", "--shipgate-against=main")
    folder.commit("Shrink the model")
    folder.git("switch", "main")
    folder.git("merge", "change")
    folder.command("history", "history")
    folder.command("history of a class", "history", "drums", "snare")
    folder.command("history as JSON", "history", "--json")
    _drums(folder, "min_support: 10, ignore: [hat]")
    folder.run("other settings", "--shipgate-against=main")
    folder.run("brief: settings recorded", "--shipgate-update")
    folder.run("recorded against main", "--shipgate-against=main")
    folder.run("an unknown ref", "--shipgate-against=nowhere")
    folder.write("shipgate.yaml", "baseline: baseline.json\nlayers: {other: {scores: rows.csv, precision: 0.9}}")
    folder.run("brief: a vanished layer")


STORED_CONFIG = """
    baseline: baseline.json
    defaults: {precision: 0.9}
    layers:
      by id: {scores: rows.csv, columns: {fold: none}, KEYS}
      by position: {scores: rows.csv, columns: {id: none}, method: strict, max_recall_drop: 0.02, KEYS}
      counted: {scores: counts.csv, columns: {count: n}, trim: true, regression_margin: 0.03, KEYS}
    """


def _stored_scores(skills, size=2400):
    rows = made_up(size, skills)
    rows.write_csv("rows.csv")
    rows.drop("id", "site", "take").with_columns(n=pl.int_range(size) % 3 + 1).write_csv("counts.csv")


def store(folder):
    """How the files in `stored` were made."""
    _stored_scores((STRONG, FAIR + 30, FAIR))
    folder.write("shipgate.yaml", STORED_CONFIG.replace(", KEYS", ""))
    folder.run("update", "--shipgate-update")


def stored(folder):
    """A baseline and a policy that the first release wrote."""
    shutil.copytree(HERE / "stored", ".", dirs_exist_ok=True)
    folder.write("shipgate.yaml", STORED_CONFIG.replace("KEYS", "shipped_policy: policy.json"))
    _stored_scores((STRONG, FAIR + 30, FAIR))
    folder.run("stored: the same model")
    _stored_scores((STRONG - 10, FAIR - 30, STRONG))
    folder.run("stored: another model")
    _stored_scores((STRONG, FAIR + 30, FAIR), size=2700)
    folder.run("stored: more rows")


def _attributes(result):
    plain = ("name", "passed", "status", "failed", "message", "threshold", "portable_threshold", "positives")
    values = {name: getattr(result, name) for name in (*plain, "fold_thresholds", "swing", "recall_swing")}
    for name, fields in {
        "held_out": ("tp", "fp", "fn", "precision", "recall"),
        "diagnosis": ("cause", "more_positives"),
        "suggestion": ("precision", "recall"),
    }.items():
        value = getattr(result, name)
        values[name] = None if value is None else {field: getattr(value, field) for field in fields}
    return values | {"curve": [part[::150].tolist() for part in result.curve()], "repr": repr(result)}


def functions(folder):
    rows = made_up(skills=(STRONG, FAIR, WEAK))
    labels, scores = rows["label"].to_list(), rows.select("^p_.*$").to_numpy()
    snare, score = [label == "snare" for label in labels], scores[:, 1]
    for step, result in {
        "calibrate": calibrate(snare, score, precision=0.9),
        "a named positive": calibrate(labels, score, positive="snare", precision=0.8, ids=rows["id"], folds=3),
        "strict": calibrate(snare, score, precision=0.8, method="strict", trim=True, folds=rows["fold"], floor=None),
        "limits": calibrate(snare, score, precision=0.9, min_recall=0.95, max_swing=0.001, shipped_threshold=0.2),
        "sliced": calibrate(snare, score, precision=0.9, slices={"site": rows["site"]}, min_support=10),
        "grouped": calibrate(snare, score, precision=0.9, groups=rows["take"]),
    }.items():
        folder.keep_values(step, _attributes(result))
    for step, result in {
        "evaluate": evaluate(labels, scores, classes=NAMES, precision=0.9),
        "indexes": evaluate([NAMES.index(label) for label in labels], scores, precision=0.8, confidence=0.9),
        "multi-hot": evaluate([[label == name for name in NAMES] for label in labels], scores, precision=0.85),
    }.items():
        classes = {name: _attributes(result[name]) for name in result}
        folder.keep_values(step, {"passed": result.passed, "classes": classes, "repr": repr(result)})

"""Rows that flatter the model fail `reading`, wherever they come from, and honest rows do not."""

import json

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import calibrate, evaluate
from pytest_shipgate.policy import PolicyError, load_policy
from tests.conftest import drums
from tests.helpers import by_name, gate

pytestmark = pytest.mark.usefixtures("without_fragility")


def binary(size=400, skill=2.0, seed=0, share=0.4):
    rng = np.random.default_rng(seed)
    label = rng.random(size) < share
    score = 1 / (1 + np.exp(skill / 2 - skill * label - rng.normal(size=size)))
    return pl.DataFrame({"label": label.astype(int), "score": score.round(6)})


def rescored(frame, seed):
    """The same samples, as a like model scores them."""
    noise = np.random.default_rng(seed).normal(0, 0.02, len(frame))
    return frame.with_columns(score=(pl.col("score") + noise).abs())


def stacked(frame, column=None, times=3):
    runs = [rescored(frame, run) for run in range(times)]
    return pl.concat(run.with_columns(**{column: index} if column else {}) for index, run in enumerate(runs))


def shuffled(frame):
    return frame.sample(fraction=1, shuffle=True, seed=0)


def oversampled(frame, times=3):
    return pl.concat([frame, *[frame.filter(label=1)] * times])


def drawn(frame):
    """The positives drawn again at random, as imbalanced-learn does."""
    return pl.concat([frame, frame.filter(label=1).sample(len(frame) // 2, with_replacement=True, seed=0)])


def words(frame, *spellings):
    spam = np.resize(spellings, len(frame))
    return frame.with_columns(label=np.where(frame["label"], spam, "ham"))


HONEST, PERFECT = binary(), binary(120, skill=9)
CUT = (pl.col("score") > 0.5).cast(int)
BALANCED = binary(400, share=0.5).sort("label").group_by("label", maintain_order=True).head(150)
WIDE = drums((1, 1, 1)).drop("id", "fold")
ARGMAX = np.array(["kick", "snare", "hat"])[WIDE.drop("label").to_numpy().argmax(1)]
ALPHABET = np.resize(list("aAbBcCdDeEfF"), 400)

MISREAD = {
    "named as a prediction": (PERFECT.rename({"label": "predicted"}), "columns: {label: predicted}", "{label: NAME}"),
    "beside the truth": (binary(80).with_columns(gold="label", label=CUT), "", "'gold' could be the truth"),
    "beside a like column": (binary(80).with_columns(spam="label", label=CUT), "", "'spam' could be the truth"),
    "another model's prediction": (
        HONEST.with_columns(truth="label", y_pred=rescored(HONEST, 1)["score"] > 0.5).drop("label"),
        "columns: {label: y_pred}",
        "named like a prediction",
    ),
    "a cut": (binary(1500).with_columns(label=CUT), "", "even where the scores are close"),
    "a cut of rounded scores": (binary(9000).with_columns(pl.col("score").round(2), label=CUT), "", "are close"),
    "the argmax": (WIDE.with_columns(label=ARGMAX), "", "even where the scores are close"),
    "oversampled": (shuffled(oversampled(HONEST)), "", "{group: NAME}"),
    "oversampled, without errors": (oversampled(PERFECT), "", "seem to be copies"),
    "drawn again, without errors": (drawn(binary(200, skill=9, share=0.15)), "", "seem to be copies"),
    "doubled, with new ids": (shuffled(pl.concat([HONEST] * 2)).with_row_index("id"), "", "seem to be copies"),
    "repeated folds": (shuffled(stacked(HONEST.with_row_index("rowIndex"))), "", "{group: 'rowIndex'}"),
    "random splits": (shuffled(stacked(HONEST.with_row_index("row_ids"))).head(700), "", "{group: 'row_ids'}"),
    "repeats of sorted rows": (shuffled(stacked(BALANCED.with_row_index("sample"))), "", "{group: 'sample'}"),
    "stacked models": (shuffled(stacked(HONEST, "model_id")), "", "Pick one with `where"),
    "stacked epochs, balanced": (stacked(BALANCED, "epoch"), "", "Pick one with `where"),
    "stacked, unnamed": (stacked(HONEST), "", "start again every 400 rows"),
    "letter case": (words(HONEST, "spam", "spam", "Spam"), "positive: spam", "`positive: ['spam', 'Spam']`"),
    "spaces": (words(HONEST, "no go", "no  go", "nogo"), "positive: no go", "Only letter case or spaces"),
    "letter case, ignored": (
        WIDE.with_columns(label=np.where(np.arange(900) < 20, "Kick", WIDE["label"])),
        "ignore: [Kick]",
        "'Kick' (20 rows)",
    ),
    "joined labels": (words(HONEST, "spam", "spam|ham"), "positive: spam", "label_separator"),
    "counts": (HONEST.group_by("label", pl.col("score").round(1)).len("n"), "", "{count: 'n'}"),
    "a row number": (BALANCED.with_row_index("index"), "columns: {score: index}", "like a row number"),
}

SOUND = {
    "plain": (HONEST, ""),
    "small and perfect": (PERFECT, ""),
    "large and perfect": (binary(5000, skill=9), ""),
    "perfect, beside its prediction": (PERFECT.with_columns(predicted="label"), ""),
    "perfect, beside its truth": (PERFECT.with_columns(gold="label"), ""),
    "perfect, beside a flag": (PERFECT.with_columns(mobile=np.arange(120) % 2), ""),
    "perfect, evenly spread": (pl.DataFrame({"score": np.linspace(0, 1, 100)}).with_columns(label=CUT), ""),
    "perfect ranks": (pl.DataFrame({"score": np.linspace(0, 1, 1000)}).with_columns(label=CUT), ""),
    "five votes": (binary(5000).with_columns((pl.col("score") * 5).round()), ""),
    "two decimals": (binary(5000).with_columns(pl.col("score").round(2)), ""),
    "three decimals": (binary(5000, skill=5).with_columns(pl.col("score").round(3)), ""),
    "float16": (binary(3000, skill=8).pipe(lambda f: f.with_columns(score=np.float16(f["score"]).astype(float))), ""),
    "a few duplicates": (pl.concat([binary(5000), binary(5000).head(250)]), ""),
    "copies in groups": (oversampled(HONEST.with_row_index("mail")), "columns: {group: mail}"),
    "one of the models": (stacked(HONEST, "model_id"), "where: {model_id: 1}"),
    "a model for each fold": (
        pl.concat(binary(99, seed=k).sort("label")[np.r_[:30, -20:0]].with_columns(fold=k, model=k) for k in range(5)),
        "",
    ),
    "row numbers in sorted folds": (
        pl.concat(binary(99, seed=k).sort("label")[np.r_[:30, -20:0]].with_row_index("row") for k in range(5)),
        "",
    ),
    "finer labels": (shuffled(BALANCED.with_columns(intent_id=np.arange(300) // 10)), ""),
    "users with either label": (HONEST.with_columns(user_id=np.arange(400) % 50), ""),
    "an alphabet": (HONEST.with_columns(label=ALPHABET), "positive: a"),
    "negatives in two spellings": (words(HONEST, "spam", "Ham"), "positive: spam"),
}


def judged(folder, frame, keys):
    frame.write_csv(folder / "s.csv")
    return list(by_name(gate(folder, f"scores: s.csv\n{keys}", precision=0.6)).values())


@pytest.mark.parametrize(("frame", "keys", "said"), MISREAD.values(), ids=MISREAD)
def test_flattering_rows_fail_every_class(tmp_path, frame, keys, said):
    for entry in judged(tmp_path, frame, keys):
        assert entry["failed"][:1] == ["reading"]
        assert said in entry["message"]


@pytest.mark.parametrize(("frame", "keys"), SOUND.values(), ids=SOUND)
def test_honest_rows_do_not_fail(tmp_path, frame, keys):
    for entry in judged(tmp_path, frame, keys):
        assert "reading" not in entry["failed"], entry["message"]


@pytest.mark.parametrize("seed", range(10))
def test_the_leaves_of_a_tree_are_no_copies(seed):
    rng = np.random.default_rng(seed)
    rates = rng.beta(0.5, 0.5, 40 * (seed + 1))
    leaf = rng.choice(len(rates), 4000, p=rng.dirichlet(np.ones(len(rates))))
    stated = (rates + rng.normal(0, 0.1, len(rates))).clip(0.001, 0.999)
    assert "reading" not in calibrate(rng.random(4000) < rates[leaf], stated[leaf], precision=0.6).failed


def test_a_marker_flatters_only_the_false_positive_rate(tmp_path):
    frame = WIDE.with_columns(label=np.where(np.arange(900) < 300, "-100", WIDE["label"]))
    for keys, fails in (("", False), ("max_fpr: 0.5", True)):
        assert ("reading" in judged(tmp_path, frame, f"ignore: [-100]\n{keys}")[0]["failed"]) == fails


def test_arrays_are_checked_as_files_are():
    copies = oversampled(HONEST.with_row_index("mail"))
    result = calibrate(copies["label"], copies["score"], precision=0.6)
    assert (result.passed, result.failed) == (False, ["reading"])
    assert "`groups`" in result.message
    assert calibrate(copies["label"], copies["score"], groups=copies["mail"], precision=0.6).passed
    assert calibrate(PERFECT["label"], PERFECT["score"], precision=0.6).passed
    assert calibrate(words(HONEST, "a b", "A b")["label"], HONEST["score"], positive="a b", precision=0.1).failed[
        0
    ] == ("reading")
    assert calibrate(PERFECT["label"].alias("predicted"), PERFECT["score"], precision=0.6).failed == ["reading"]
    result = evaluate(ARGMAX, WIDE.drop("label").to_numpy(), classes=["kick", "snare", "hat"], precision=0.6)
    assert not result.passed
    assert result["hat"].failed == ["reading"]


def test_a_fed_layer_fails(project):
    oversampled(HONEST).write_csv(project.path / "s.csv")
    project.write("shipgate.yaml", "layers:\n  spam: {scores: fixture, precision: 0.6}\n")
    project.write(
        "test_model.py",
        """
        import polars as pl

        def test_model(shipgate):
            rows = pl.read_csv("s.csv")
            shipgate.check("spam", rows["label"], rows["score"])
        """,
    )
    result = project.run("--shipgate")
    assert (result.ret, result.classes["positive"]["failed"]) == (1, ["reading"])


@pytest.fixture
def copied(project):
    pl.concat([drums((4, 4, 4)).drop("id")] * 2).write_csv(project.path / "drums.csv")
    return project


def test_it_cannot_be_adopted_and_nothing_ships(copied):
    copied.configure(top="baseline: baseline.json\n")
    assert copied.run("--shipgate-adopt").ret == 1
    result = copied.run("--shipgate", "--shipgate-report=policy:policy.json")
    assert (result.ret, result.classes["kick"]["failed"]) == (1, ["reading"])
    policy = copied.path / "policy.json"
    assert not policy.exists() or json.loads(policy.read_text())["layers"] == {"drums": {}}
    with pytest.raises((PolicyError, OSError)):
        load_policy(policy)


def test_only_a_waiver_that_names_it_lifts_it(copied):
    copied.configure("waive: {reason: known}")
    assert copied.run("--shipgate").ret == 1
    copied.configure("waive: {reason: two recordings of each clip, checks: [reading]}")
    assert copied.run("--shipgate", "--shipgate-report=policy:policy.json").ret == 0
    assert load_policy(copied.path / "policy.json").fired("drums", {"kick": 1, "snare": 0, "hat": 0}) == ["kick"]

"""Whole layers: the same data gives the same result in every layout, format and order."""

import gzip
import json
import re
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from pytest_shipgate import evaluate
from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.read import dense
from pytest_shipgate.read.layer import read_layer
from tests import oracle
from tests.conftest import ROOT, drums
from tests.helpers import by_name, figures, gate
from tests.pages import sections
from tests.read.reading import load, positives_of, read, scores_of

NAMES = ["NA", "007", "Mönch", "mönch", "a, b"]


def excel(frame, path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([frame.columns, *frame.rows()]):
            sheet.write_row(index, 0, row)


FORMATS = {
    "csv": lambda frame, path: frame.write_csv(path),
    "tsv": lambda frame, path: frame.write_csv(path, separator="\t"),
    "csv.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.write_csv().encode())),
    "parquet": lambda frame, path: frame.write_parquet(path),
    "arrow": lambda frame, path: frame.write_ipc(path),
    "arrows": lambda frame, path: frame.write_ipc_stream(path),
    "jsonl": lambda frame, path: frame.write_ndjson(path),
    "json": lambda frame, path: frame.write_json(path),
    "xlsx": excel,
    "npz": lambda frame, path: np.savez(path, **{c.name: np.array(c.to_list()) for c in frame}),
}


def layouts(label, score, fold):
    """Each is the score table, the truth table if any, and the layer's other keys."""
    base = pl.DataFrame({"id": [f"s{row}" for row in range(len(label))], "label": label, "fold": fold})
    bare = pl.DataFrame(dict(zip(NAMES, score.T, strict=True)))
    wide = base.hstack(bare)
    long = wide.unpivot(index=base.columns, variable_name="guess", value_name="score").sample(
        fraction=1, shuffle=True, seed=0
    )
    judged = long.with_columns(right=pl.col("guess") == pl.col("label")).drop("label")
    hot = base.select((pl.col("label") == name).cast(int).alias(f"{name}_true") for name in NAMES)
    return {
        "wide": (wide, None, ""),
        "prefixed, in another order": (base.hstack(bare[:, ::-1].rename(lambda name: f"p_{name}")), None, ""),
        "multi-label columns": (wide.drop("label").hstack(hot), None, 'columns: {label: "{class}_true"}'),
        "separated labels": (wide, None, 'label_separator: "|"'),
        "truth by id": (wide.drop("label", "fold"), base.reverse(), ""),
        "truth by position": (bare, base.drop("id"), ""),
        "stacked": (pl.concat([wide.with_columns(model=pl.lit(name)) for name in "ab"]), None, "where: {model: b}"),
        "long": (long, None, "columns: {class: guess}"),
        "long with truth": (long.drop("label"), base.drop("fold"), "columns: {class: guess}"),
        "judged": (judged, None, "columns: {class: guess, correct: right}"),
        "counted": (
            judged.group_by("guess", "right", "fold", "score").len(),
            None,
            "columns: {class: guess, correct: right, count: len}",
        ),
    }


def data_set(seed, digits):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(150) % len(NAMES)
    score = (rng.normal(size=(150, len(NAMES))) + 3 * (codes[:, None] == np.arange(len(NAMES)))).round(digits)
    label, fold = [NAMES[code] for code in codes], rng.integers(1, 12, 150)
    expected = {}
    for index, name in enumerate(NAMES):
        found = oracle.calibrate(list(zip(score[:, index], (codes == index).tolist(), fold, strict=True)), 0.7, 20)
        expected[name] = (found["threshold"], found["fold_thresholds"], found["held_out_tp"], found["held_out_fp"])
    return label, score, fold, expected


def measured(layer):
    return {
        name: (entry["threshold"], entry["fold_thresholds"], entry["held_out"]["tp"], entry["held_out"]["fp"])
        for name, entry in by_name(layer).items()
    }


@pytest.mark.parametrize("digits", [13, 1], ids=["distinct scores", "tied scores"])
@pytest.mark.parametrize("suffix", FORMATS)
def test_every_layout_in_every_format_gives_the_plain_result(here, suffix, digits):
    label, score, fold, expected = data_set(digits, digits)
    for layout, (scores, truth, keys) in layouts(label, score, fold).items():
        FORMATS[suffix](scores, here / f"scores.{suffix}")
        files = f"scores: scores.{suffix}\n"
        if truth is not None:
            FORMATS[suffix](truth, here / f"truth.{suffix}")
            files += f"truth: truth.{suffix}\n"
        assert measured(gate(here, files + keys, 0.7)) == expected, layout


def test_matrices_and_nested_scores_give_the_plain_result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nested")
    label, score, fold, expected = data_set(0, 13)
    codes = np.array([NAMES.index(name) for name in label])
    (folder / "names.txt").write_text("\n".join(NAMES) + "\n", encoding="utf-8")
    pl.DataFrame({"label": codes.astype(float), "fold": fold}).write_csv(folder / "truth.csv")
    np.save(folder / "c.npy", score)
    np.save(folder / "f.npy", np.asfortranarray(score).astype(">f8"))
    np.savetxt(folder / "m.txt", score, header="logits of the model")
    np.savetxt(folder / "m.csv", score, delimiter=",")
    np.savetxt(folder / "m.out", score, fmt="%20.13f")
    pl.DataFrame(score, schema=list("01234")).write_csv(folder / "pandas.csv")
    (folder / "m.json").write_text(json.dumps(score.tolist()))
    for name in ("c.npy", "f.npy", "m.txt", "m.csv", "m.out", "pandas.csv", "m.json"):
        assert measured(gate(folder, f"scores: {name}\ntruth: truth.csv\nclass_names: names.txt", 0.7)) == expected, (
            name
        )
    np.savez(folder / "hot.npz", y_true=np.eye(5)[codes], logits=score, fold=fold, names=NAMES)
    assert measured(gate(folder, "scores: hot.npz\nclass_names: names.txt\ncolumns: {score: logits}", 0.7)) == expected
    objects = [dict(zip(NAMES, row, strict=True)) for row in score.tolist()]
    pipeline = [[{"label": name, "score": row[name]} for name in sorted(row, key=row.get)] for row in objects]
    for scores in (objects, pipeline):
        records = [{"label": [a], "fold": b, "scores": c} for a, b, c in zip(label, fold.tolist(), scores, strict=True)]
        (folder / "n.jsonl").write_text("\n".join(map(json.dumps, records)))
        pl.DataFrame(records).write_parquet(folder / "n.parquet")
        for name in ("n.jsonl", "n.parquet"):
            assert measured(gate(folder, f"scores: {name}", 0.7)) == expected
    for number in set(fold.tolist()):
        for name, values in (("scores", score), ("truth", np.eye(5, dtype=int)[codes])):
            np.savetxt(folder / f"{name}{number}.dat", values[fold == number])
    keys = "scores: scores*.dat\ntruth: truth*.dat\nfolds: files\nclass_names: names.txt"
    assert measured(gate(folder, keys, 0.7)) == expected


@pytest.mark.parametrize("orient", ["records", "columns", "split", "table"])
def test_pandas_json_is_read(tmp_path, orient):
    import pandas as pd

    drums().write_csv(tmp_path / "clean.csv")
    pd.DataFrame(drums().to_dict(as_series=False)).to_json(tmp_path / "s.json", orient=orient)
    assert figures(gate(tmp_path, "scores: s.json")) == figures(gate(tmp_path, "scores: clean.csv"))


@pytest.mark.parametrize(
    ("yes", "no", "keys", "name"),
    [
        ("1", "0", "", "positive"),
        ("+1", "-1", "", "positive"),
        ("TRUE", "FALSE", "", "positive"),
        ("1.0", "0.0", "", "positive"),
        ("Yes", "no", "", "positive"),
        ("spam", "ham", "positive: spam", "spam"),
        ("0", "1", "positive: 0", "0"),
        ("2.0", "1.0", "positive: 2", "2"),
        ("False", "True", "positive: false", "false"),
    ],
)
def test_binary_labels(tmp_path, yes, no, keys, name):
    frame = drums()
    frame.write_csv(tmp_path / "wide.csv")
    label = pl.when(pl.col("label") == "kick").then(pl.lit(yes)).otherwise(pl.lit(no))
    frame.select("fold", label=label, score="p_kick").write_csv(tmp_path / "s.csv")
    assert figures(gate(tmp_path, f"scores: s.csv\n{keys}")) == {
        name: figures(gate(tmp_path, "scores: wide.csv"))["kick"]
    }


@pytest.mark.parametrize(
    ("cell", "keys"),
    [
        ("|".join, 'label_separator: "|"'),
        ("; ".join, 'label_separator: ";"'),
        (repr, ""),
        (json.dumps, ""),
        (lambda names: str(np.array(names)), ""),
    ],
)
def test_multi_label_cells(tmp_path, cell, keys):
    frame = drums()
    lists = [[name for name in ("kick", "snare") if row[f"p_{name}"] > 0.4] for row in frame.iter_rows(named=True)]
    frame.drop("p_hat").with_columns(label=pl.Series(list(map(cell, lists)))).write_csv(tmp_path / "s.csv")
    found = by_name(gate(tmp_path, f"scores: s.csv\n{keys}"))
    assert {name: entry["positives"] for name, entry in found.items()} == {
        name: (frame[f"p_{name}"] > 0.4).sum() for name in ("kick", "snare")
    }


def test_a_truth_file_may_give_a_sample_several_classes(tmp_path):
    (tmp_path / "s.csv").write_text("id,guess,score,fold\na,x,0.9,1\na,y,0.8,1\nb,y,0.7,2\n")
    (tmp_path / "t.csv").write_text("id,label\nb,y\na,y\nb,z\na,x\n")
    found = by_name(gate(tmp_path, "scores: s.csv\ntruth: t.csv\ncolumns: {class: guess}"))
    assert {name: entry["positives"] for name, entry in found.items()} == {"x": 1, "y": 2, "z": 1}
    assert found["z"]["diagnosis"]["cause"] == "no_scores"


def test_a_pair_absent_from_a_top_k_file_is_a_miss(tmp_path):
    frame = drums((2, 2, 2))
    long = frame.unpivot(index=["id", "label", "fold"], value_name="score").with_columns(
        pl.col("variable").str.slice(2)
    )
    top = pl.col("score") == pl.col("score").max().over("id")
    long.filter(top).write_csv(tmp_path / "top.csv")
    long.with_columns(score=pl.when(top).then("score").otherwise(-np.inf)).write_csv(tmp_path / "all.csv")
    found = gate(tmp_path, "scores: top.csv\ncolumns: {class: variable}", 0.8)
    assert figures(found) == figures(gate(tmp_path, "scores: all.csv\ncolumns: {class: variable}", 0.8))
    assert [(entry["positives"], entry["held_out"]["fn"] > 0) for entry in found["classes"]] == [(300, True)] * 3


def test_judged_detections_say_what_recall_means(tmp_path):
    (tmp_path / "s.csv").write_text("guess,ok,score,fold\nx,yes,0.9,1\nx,no,0.8,2\nx,,0.8,2\n")
    layer = gate(tmp_path, "scores: s.csv\ncolumns: {class: guess, correct: ok}\nblank_labels: skip")
    assert "among the judged detections only" in layer["notes"][0]
    assert layer["left_out"] == {"rows with a blank label": 1}


def test_long_input_stays_sparse(tmp_path):
    classes = np.arange(60_000) % 1000
    pl.DataFrame({"label": classes, "guess": classes, "score": 0.9}).write_parquet(tmp_path / "s.parquet")
    tracemalloc.start()
    layer = gate(tmp_path, "scores: s.parquet\ncolumns: {class: guess}", 0.8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(by_name(layer)) == 1000
    assert peak < 60_000 * 1000 / 2  # under half a byte for each cell of the full matrix


@pytest.mark.parametrize(
    ("keys", "key"), [("", "row"), ("columns: {id: clip}", "clip"), ("columns: {id: clip, group: take}", "take")]
)
def test_folds_are_hashed_from_the_group_else_the_id_else_the_position(tmp_path, keys, key):
    frame = (
        drums().drop("fold", "id").with_row_index("row").with_columns(clip=pl.col("row") * 7.0, take=pl.col("row") // 9)
    )
    frame.write_parquet(tmp_path / "bare.parquet")
    frame.with_columns(fold=pl.Series([oracle.fold_of(str(int(value)), 4) for value in frame[key]])).write_csv(
        tmp_path / "given.csv"
    )
    assert figures(gate(tmp_path, f"scores: bare.parquet\nfolds: 4\nindependent_rows: true\n{keys}")) == figures(
        gate(tmp_path, "scores: given.csv")
    )


@pytest.mark.parametrize("batch_bytes", [1, 2 * 8 * 900, 2**28], ids=["a column", "two, read ahead", "all"])
def test_one_negative_score_lifts_the_floor_for_the_whole_layer(tmp_path, monkeypatch, batch_bytes):
    monkeypatch.setattr(dense, "BATCH_BYTES", batch_bytes)
    frame = drums().with_columns(p_kick=pl.when(pl.col("label") == "kick").then(0.0).otherwise(-np.inf))
    frame.write_parquet(tmp_path / "plain.parquet")
    frame.with_columns(pl.col("p_hat") - 0.5).write_parquet(tmp_path / "signed.parquet")

    def kick(keys):
        return by_name(gate(tmp_path, keys))["kick"]["threshold"]

    assert (kick("scores: plain.parquet"), kick("scores: signed.parquet")) == (None, 0)
    assert (kick("scores: plain.parquet\nfloor: none"), kick("scores: signed.parquet\nfloor: 0")) == (0, None)


def test_a_partitioned_parquet_folder_is_one_table(tmp_path):
    drums().write_csv(tmp_path / "clean.csv")
    for (fold,), part in drums().partition_by("fold", as_dict=True, include_key=False).items():
        (tmp_path / f"out[1]/fold={fold}").mkdir(parents=True)
        part.write_parquet(tmp_path / f"out[1]/fold={fold}/part-0.parquet")
    (tmp_path / "out[1]/_SUCCESS").touch()
    assert figures(gate(tmp_path, 'scores: "out[1]"')) == figures(gate(tmp_path, "scores: clean.csv"))


def test_a_class_may_be_named_like_a_role(tmp_path):
    names = ("id", "score", "target")
    frame = drums(names=names).drop("id")
    frame.rename(lambda name: name.removeprefix("p_")).write_csv(tmp_path / "s.csv")
    expected = evaluate(frame["label"], frame[:, 2:], classes=names, precision=0.9, folds=frame["fold"])
    assert {name: entry["threshold"] for name, entry in by_name(gate(tmp_path, "scores: s.csv")).items()} == {
        name: result.threshold for name, result in expected.items()
    }


def test_numbers_as_class_names(tmp_path):
    drums(names=("1.0", "2.0", "10.0")).write_csv(tmp_path / "floats.csv")
    drums(names=("1.0", "1.1", "1.10")).write_csv(tmp_path / "versions.csv")
    assert list(by_name(gate(tmp_path, "scores: floats.csv"))) == ["1", "2", "10"]
    assert list(by_name(gate(tmp_path, "scores: versions.csv"))) == ["1.0", "1.1", "1.10"]


def test_what_was_not_used_is_reported(tmp_path):
    frame = (
        drums()
        .with_row_index("age")
        .with_columns(
            label=pl.when(pl.col("age") >= 4).then("label"),
            p_hat=pl.when(pl.col("age") < 897).then("p_hat"),
            part=pl.col("age") // 890,
        )
    )
    frame.write_csv(tmp_path / "s.csv")
    layer = gate(tmp_path, "scores: s.csv\nblank_labels: skip\nblank_scores: unscored\nignore: [sn*, nope]")
    assert layer["left_out"] == {"rows with a blank label": 4, "blank scores, taken as unscored": 3}
    assert (layer["rows"], layer["unused_columns"], layer["ignored"]) == (896, ["age", "part"], ["snare"])
    assert "'nope', which fits no class" in layer["notes"][0]
    assert (
        gate(tmp_path, "scores: s.csv\nblank_labels: skip\nwhere: {part: 0.0}")["left_out"]["rows outside `where`"]
        == 10
    )


ROWS, CLASSES = 40_000, np.array(["common", "some", "rare", "rarest"])


rng = np.random.default_rng(0)


LABEL = rng.choice(4, ROWS, p=[0.9, 0.0965, 0.0025, 0.001])


TRUE = LABEL[:, None] == np.arange(4)


SCORE = (1 / (1 + np.exp(4 - rng.normal(size=(ROWS, 4)) - TRUE * [6, 4, 5, 3]))).round(3)


ALL, HIGH, TOP = np.ones((ROWS, 4), bool), SCORE > [0, 0.1, 0.27, 0.27], np.arange(4) == SCORE.argmax(axis=1)[:, None]


KNOWN = rng.random((ROWS, 4)) < [1, 0.9, 0.5, 1]


SAMPLES = pl.DataFrame({"id": np.arange(ROWS), "fold": rng.integers(5, size=ROWS), "label": CLASSES[LABEL]})


WIDE = SAMPLES.hstack(pl.DataFrame(SCORE, [f"p_{name}" for name in CLASSES]))


FLAGS = pl.DataFrame(np.where(KNOWN, TRUE, np.nan), [f"is_{name}" for name in CLASSES]).fill_nan(None)


def pairs(kept):
    row, code = kept.nonzero()
    return SAMPLES[row].with_columns(guess=CLASSES[code], score=SCORE[kept], ok=TRUE[kept])


LONG, SPARSE = "columns: {class: guess}", "columns: {class: guess}\nblank_scores: unscored"


JUDGED = "columns: {class: guess, correct: ok}"


# The scores, the truth, the keys, which pairs can fire, and which are judged.
LAYOUTS = {
    "wide": (WIDE, None, "", ALL, ALL),
    "wide with truth": (WIDE.drop("label", "fold"), SAMPLES, "", ALL, ALL),
    "hidden labels": (
        WIDE.drop("label").hstack(FLAGS),
        None,
        'columns: {label: "is_{class}", score: "p_{class}"}\nblank_labels: skip',
        ALL,
        KNOWN,
    ),
    "matrix": (SAMPLES.with_columns(score=SCORE), None, f"class_names: {CLASSES.tolist()}", ALL, ALL),
    "long": (pairs(HIGH).drop("ok"), None, LONG, HIGH, ALL),
    "long with repeats": (pl.concat([pairs(HIGH)] * 2).drop("ok"), None, LONG, HIGH, ALL),
    "long with truth": (pairs(HIGH & ~TOP).select("id", "guess", "score"), SAMPLES, SPARSE, HIGH & ~TOP, ALL),
    "judged": (pairs(HIGH).drop("label"), None, JUDGED, HIGH, HIGH),
    "judged in part": (
        pairs(HIGH).drop("label").with_columns(pl.when(pl.Series(KNOWN[HIGH])).then("ok")),
        None,
        f"{JUDGED}\nblank_labels: skip",
        HIGH,
        HIGH & KNOWN,
    ),
    "argmax": (WIDE, None, "decide: argmax", SCORE.max(axis=1, keepdims=True) == SCORE, ALL),
}


def judged(folder, layout, goal, seed=None):
    scores, truth, keys, *_ = LAYOUTS[layout]
    for offset, (name, frame) in enumerate((("s", scores), ("t", truth))):
        if frame is not None:
            frame = frame if seed is None else frame.sample(fraction=1, shuffle=True, seed=seed + offset)
            frame.write_parquet(folder / f"{name}.parquet")
    return by_name(gate(folder, f"scores: s.parquet\n{keys}\n{goal}" + "\ntruth: t.parquet" * (truth is not None)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_shuffled_file_gives_the_plain_counts(tmp_path, layout):
    *_, scored, counts = LAYOUTS[layout]
    fires = scored & (SCORE >= 0.3)
    outcomes = {"tp": fires & TRUE, "fp": fires & ~TRUE, "fn": ~fires & TRUE, "tn": ~fires & ~TRUE}
    found = judged(tmp_path, layout, "threshold: 0.3", seed=1)
    for outcome, rows in outcomes.items():
        assert [found[name]["held_out"][outcome] for name in CLASSES] == (rows & counts).sum(axis=0).tolist()


@pytest.mark.parametrize("goal", ["precision: 0.8", "recall: 0.8", "fpr: 0.01"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_shuffling_changes_no_word_of_a_class_s_report(tmp_path, layout, goal):
    shuffled, in_order = (repr(judged(tmp_path, layout, goal, **order)) for order in ({"seed": 1}, {}))
    place = r"(:|row )\d+ \(score"  # a row's line moves with it
    assert re.sub(place, "", shuffled) == re.sub(place, "", in_order)


PAGE = "docs/score-files.md"


PETS = {"cat": [0], "dog": [1]}


POSITIVES = [
    {"spam": [0]},
    PETS,
    PETS | {"fox": []},
    PETS,
    {"owl": [0, 1], "frog": [1]},
    {"owl": [0, 2]},
    {"positive": [0, 2]},
]


@pytest.mark.usefixtures("here")
def test_each_layout_reads_its_sample_rows():
    found = []
    for _, title, text in sections(PAGE)["Find your layout"]:
        if title:
            Path(title).write_text(text, encoding="utf-8")
        else:
            (layer,) = parse_config(text.encode(), Path("c.yaml").absolute(), PAGE).layers.values()
            found.append(positives_of(read_layer(layer.source)))
    assert found == POSITIVES


TOP = {"cat": [0.75], "dog": [0.25]}


OTHER_LAYOUTS = {
    'class: "top_{k}", score: "conf_{k}"': ({"top_1": "cat", "conf_1": 0.75, "top_2": "dog", "conf_2": 0.25}, TOP),
    "score: output": ({"output": {"cat": 0.75, "dog": 0.25}}, TOP),
    "class: names, score: values": ({"names": ["dog", "cat"], "values": [0.25, 0.75]}, TOP),
    'score: "reviews[0].verdict.score"': (
        {"label": 1, "reviews": [{"verdict": {"score": 0.75}}]},
        {"positive": [0.75]},
    ),
    'score: "scores.{class}.value"': ({"scores": {"cat": {"value": 0.75}, "dog": {"value": 0.25}}}, TOP),
    "prediction: verdict": ({"verdict": "cat"}, {"cat": [1]}),
}


OTHERS = (ROOT / PAGE).read_text(encoding="utf-8").partition("### Other layouts")[2].partition("\n## ")[0]


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize("columns", re.findall(r"\| `(\w+: .*)` \|$", OTHERS, re.MULTILINE))
def test_each_other_layout_is_read_with_its_columns(columns):
    row, scores = OTHER_LAYOUTS[columns]
    lines = f"{json.dumps({'label': 'cat'} | row)}\n" * 2
    found = scores_of(read(lines, f"columns: {{{columns}}}", suffix="jsonl"))
    assert found == {name: 2 * values for name, values in scores.items()}


@pytest.mark.usefixtures("here")
def test_saved_logits_and_numbered_labels_take_their_class_names():
    np.save("logits.npy", [[2.5, -1.0], [-0.5, 3.0]])
    np.save("labels.npy", [0, 1])
    data = load("scores: logits.npy, truth: labels.npy, class_names: [cat, dog]")
    assert positives_of(data) == PETS
    assert scores_of(data) == {"cat": [2.5, -0.5], "dog": [-1.0, 3.0]}


Y, P = np.arange(40) % 2, np.linspace(0.5, 0.9, 40)


ROW = np.arange(40)


def frame(columns, suffix="csv"):
    getattr(pl.DataFrame(columns), "write_csv" if suffix == "csv" else f"write_{suffix}")(f"s.{suffix}")
    return f"scores: s.{suffix}"


def two_files(scores, truth, **style):
    pl.DataFrame(scores).write_csv("s.txt", **style)
    pl.DataFrame(truth).reverse().write_csv("t.txt", **style)
    return "scores: s.txt, truth: t.txt"


def arrays():
    np.savez("s.npz", predictions=np.stack([1 - P, P], 1), label_ids=Y)
    return "scores: s.npz"


BARE = {"separator": " ", "include_header": False}


WORDS = np.array(["a", "b"])[Y]


VECTORS = [{"type": 1, "size": None, "indices": None, "values": [1 - p, p]} for p in P]


VECTOR = pl.Struct({"type": pl.Int8, "size": pl.Int32, "indices": pl.List(pl.Int32), "values": pl.List(pl.Float64)})


PRODUCERS = {
    "scikit-learn": lambda: frame({"y": WORDS, "a": 1 - P, "b": P}),
    "Hugging Face pipeline": lambda: frame(
        {"y": WORDS, "output": [[{"label": "b", "score": p}, {"label": "a", "score": 1 - p}] for p in P]}, "json"
    ),
    "Hugging Face `Trainer`": arrays,
    "PyCaret": lambda: frame({"y": WORDS, "prediction_label": WORDS[::-1], "prediction_score": P}),
    "PyCaret, `raw_score=True`": lambda: frame({"y": WORDS, "prediction_score_a": 1 - P, "prediction_score_b": P}),
    "tidymodels": lambda: frame({".pred_a": 1 - P, ".pred_b": P, "id": [f"Fold{n % 5}" for n in ROW], "y": WORDS}),
    "Spark ML": lambda: frame({"label": Y * 1.0, "probability": pl.Series(VECTORS, dtype=VECTOR)}, "parquet"),
    "Kaggle": lambda: two_files({"id": ROW, "target": P}, {"id": ROW, "target": Y}),
    "TREC": lambda: two_files(
        {"q": ROW // 8, "q0": "Q0", "d": ROW % 8, "r": ROW % 8, "s": P, "run": "mine"},
        {"q": ROW // 8, "i": 0, "d": ROW % 8, "y": Y},
        **BARE,
    ),
    "speaker verification": lambda: two_files(
        {"a": ROW // 8, "b": ROW % 8, "s": P},
        {"a": ROW // 8, "b": ROW % 8, "y": np.array(["nontarget", "target"])[Y]},
        **BARE,
    ),
    "an LLM judge": lambda: frame({"y": WORDS, "verdict": WORDS[::-1]}),
}


TABLE = (ROOT / PAGE).read_text(encoding="utf-8").partition("## From producer")[2].partition("\n## ")[0]


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize(("producer", "keys"), re.findall(r"^\| (.*?) \| .* \| `(.*)` \|$", TABLE, re.MULTILINE))
def test_each_producer_s_file_is_read_with_its_keys(producer, keys):
    text = f"layers: {{a: {{precision: 0.9, {PRODUCERS[producer]()}, {keys}}}}}"
    data = read_layer(parse_config(text.encode(), Path("c.yaml").absolute(), PAGE).layers["a"].source)
    assert positives_of(data)[max(data.classes)] == list(range(1, 40, 2))
    assert sorted(data.scores.names) == sorted(data.classes)
    assert data.doubts == []

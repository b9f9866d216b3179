"""Projects that use every layout, file format and reading key of the first release."""

import gzip
import json
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
from xlsxwriter import Workbook

from tests.released.rows import FAIR, NAMES, STRONG, as_long, made_up

SCORES = [f"p_{name}" for name in NAMES]


def sample():
    return made_up(450, (STRONG, FAIR, STRONG)).drop("site", "take")


def formats(folder):
    rows = sample()
    rows.write_csv("rows.csv")
    rows.write_csv("rows.tsv", separator="\t")
    rows.write_parquet("rows.parquet")
    rows.write_ipc("rows.arrow")
    rows.write_ndjson("rows.jsonl")
    rows.write_json("records.json")
    folder.write("columns.json", json.dumps(rows.to_dict(as_series=False)))
    folder.write("european.csv", rows.write_csv(separator=";").replace(".", ",").replace("\n", "\r\n"), "utf-8-sig")
    folder.write("latin.csv", rows.write_csv().replace("kick", "caña"), "cp1252")
    Path("rows.csv.gz").write_bytes(gzip.compress(rows.write_csv().encode(), mtime=0))
    with Workbook("rows.xlsx") as workbook:
        workbook.set_properties({"created": datetime(2024, 1, 1)})
        rows.head(50).write_excel(workbook, "draft")
        rows.write_excel(workbook, "final")
    for fold in range(5):
        part = rows.filter(pl.col("fold") == fold).drop("fold")
        folder.write(f"parts/part{fold}.csv", part.write_csv())
        Path(f"hive/fold={fold}").mkdir(parents=True)
        part.write_parquet(f"hive/fold={fold}/part.parquet")
    matrix = np.array(rows.select(SCORES).rows())
    labels = np.array([NAMES.index(label) for label in rows["label"]])
    np.save("matrix.npy", matrix)
    np.save("labels.npy", labels)
    np.savez("arrays.npz", y=labels, probabilities=matrix, classes=np.array(NAMES))
    np.savetxt("matrix.txt", matrix)
    folder.write("names.txt", "\n".join(NAMES))
    folder.write(
        "shipgate.yaml",
        """
        defaults: {precision: 0.85}
        layers:
          csv: {scores: rows.csv}
          tsv: {scores: rows.tsv}
          parquet: {scores: rows.parquet}
          arrow: {scores: rows.arrow}
          jsonl: {scores: rows.jsonl}
          records: {scores: records.json}
          columns: {scores: columns.json}
          european: {scores: european.csv}
          latin: {scores: latin.csv, encoding: cp1252}
          gzip: {scores: rows.csv.gz}
          workbook: {scores: rows.xlsx, sheet: final}
          glob: {scores: parts/*.csv, folds: files}
          list: {scores: [parts/part0.csv, parts/part1.csv, parts/part2.csv], folds: 3}
          hive: {scores: hive}
          npy: {scores: matrix.npy, truth: labels.npy}
          npz: {scores: arrays.npz, columns: {label: y, score: probabilities}}
          savetxt: {scores: matrix.txt, truth: labels.npy, class_names: names.txt}
        """,
    )
    folder.run("brief: every format")


def layouts(folder):
    rows = sample()
    records, long = rows.to_dicts(), as_long(rows)
    rows.write_csv("wide.csv")
    rows.rename(dict(zip(SCORES, NAMES, strict=True))).drop("fold").write_csv("bare.csv")
    rows.rename({"id": "clip", "label": "actual", "fold": "cv"}).write_csv("named.csv")
    rows.select("label", score="p_kick").write_csv("one.csv")
    rows.select(label=(pl.col("label") == "kick").cast(int), score="p_kick").write_csv("binary.csv")
    rows.drop("label").write_csv("unlabelled.csv")
    rows.select("id", "label").reverse().write_csv("truth.csv")
    rows.select("label").write_csv("ordered.csv")
    long.write_csv("long.csv")
    long.gather_every(3).write_csv("top1.csv")
    judged = long.select("guess", "fold", "score", right=pl.col("guess") == pl.col("label"))
    judged.write_csv("judged.csv")
    judged.group_by(judged.columns, maintain_order=True).len("n").write_csv("counts.csv")
    pl.concat([rows.with_columns(model=pl.lit("new")), rows.head(99).with_columns(model=pl.lit("old"))]).write_csv(
        "models.csv"
    )
    nested = {
        "objects": lambda row: {"score": {name: row[f"p_{name}"] for name in NAMES}},
        "pairs": lambda row: {"score": [{"label": name, "score": row[f"p_{name}"]} for name in NAMES]},
        "parallel": lambda row: {"guesses": NAMES, "score": [row[column] for column in SCORES]},
        "vectors": lambda row: {"score": [row[column] for column in SCORES], "label": NAMES.index(row["label"])},
    }
    for name, cells in nested.items():
        folder.write(f"{name}.jsonl", "\n".join(json.dumps({"label": row["label"]} | cells(row)) for row in records))
    tags = [sorted({row["label"], *(["hat"] if row["p_hat"] > 0.45 else [])}) for row in records]
    rows.with_columns(label=pl.Series(tags)).write_parquet("lists.parquet")
    rows.with_columns(label=pl.Series(["|".join(tag) for tag in tags])).write_csv("split.csv")
    flags = {f"{name}_label": pl.Series([int(name in tag) for tag in tags]) for name in NAMES}
    rows.drop("label").with_columns(**flags).write_csv("flags.csv")
    rows.with_columns(label=pl.when(~pl.col("id").str.ends_with("7")).then("label")).write_csv("blank_labels.csv")
    rows.with_columns(p_hat=pl.when(~pl.col("id").str.ends_with("7")).then("p_hat")).write_csv("blank_scores.csv")
    folder.write(
        "shipgate.yaml",
        """
        defaults: {precision: 0.85}
        layers:
          pattern: {scores: wide.csv, columns: {score: "p_{class}"}}
          by position: {scores: wide.csv, columns: {id: none, fold: none}}
          by id: {scores: bare.csv, folds: 4}
          named: {scores: named.csv, columns: {id: clip, label: actual, fold: cv}}
          positive: {scores: one.csv, positive: kick}
          binary: {scores: binary.csv}
          joined: {scores: unlabelled.csv, truth: truth.csv}
          side by side: {scores: unlabelled.csv, truth: ordered.csv}
          long: {scores: long.csv, columns: {class: guess}}
          top 1: {scores: top1.csv, columns: {class: guess}}
          judged: {scores: judged.csv, columns: {class: guess, correct: right}}
          counts: {scores: counts.csv, columns: {class: guess, correct: right, count: n}}
          where: {scores: models.csv, where: {model: new}}
          objects: {scores: objects.jsonl}
          pairs: {scores: pairs.jsonl}
          parallel: {scores: parallel.jsonl, columns: {class: guesses, score: score}}
          vectors: {scores: vectors.jsonl, class_names: [kick, snare, hat]}
          lists: {scores: lists.parquet}
          split: {scores: split.csv, label_separator: "|"}
          flags: {scores: flags.csv, columns: {label: "{class}_label", score: "p_{class}"}}
          blank labels: {scores: blank_labels.csv, blank_labels: skip}
          blank scores: {scores: blank_scores.csv, blank_scores: unscored}
          "odd: [name] 100%": {scores: wide.csv, ignore: [h*]}
        """,
    )
    folder.run("brief: every layout")


def broken(folder):
    rows = sample()
    text = rows.write_csv()
    rows.write_csv("good.csv")
    folder.write("nan.csv", text + "last,kick,0,NaN,0.1,0.1\n")
    folder.write("blank.csv", text + "last,,0,0.1,0.1,0.1\n")
    folder.write("short.csv", text + "last,kick,0,0.1\n")
    folder.write("twice.csv", text + "clip3,kick,0,0.1,0.1,0.1\n")
    folder.write("words.csv", text + "last,kick,0,high,0.1,0.1\n")
    folder.write("empty.csv", "")
    folder.write("cut.jsonl", rows.write_ndjson()[:-20])
    folder.write("fake.parquet", "PAR1 and no more")
    folder.write("latin.csv", text.replace("kick", "caña"), "cp1252")
    rows.with_columns(fold=0).write_csv("one_fold.csv")
    rows.drop("label").write_csv("unlabelled.csv")
    rows.select("id", "label").head(400).write_csv("truth.csv")
    folder.write(
        "shipgate.yaml",
        """
        defaults: {precision: 0.85}
        layers:
          good: {scores: good.csv}
          missing: {scores: god.csv}
          nan: {scores: nan.csv}
          blank: {scores: blank.csv}
          short: {scores: short.csv}
          twice: {scores: twice.csv}
          words: {scores: words.csv}
          empty: {scores: empty.csv}
          cut: {scores: cut.jsonl}
          fake: {scores: fake.parquet}
          latin: {scores: latin.csv}
          one fold: {scores: one_fold.csv}
          no label: {scores: unlabelled.csv}
          half joined: {scores: unlabelled.csv, truth: truth.csv}
          no column: {scores: good.csv, columns: {label: lable}}
          no rows: {scores: good.csv, where: {label: gong}}
          all ignored: {scores: good.csv, ignore: ["*"]}
          no policy: {scores: good.csv, shipped_policy: gone.json}
        """,
    )
    folder.run("brief: unreadable layers")
    for step, config in {
        "an unknown key": "layers: {drums: {scores: good.csv, precision: 0.9, min_recal: 0.5}}",
        "a percentage": "layers: {drums: {scores: good.csv, precision: 90}}",
        "no target": "layers: {drums: {scores: good.csv}}",
        "bad YAML": "layers:\n  drums: {scores: good.csv\n",
        "no baseline file": "baseline: baseline.json\nlayers: {drums: {scores: good.csv, precision: 0.9}}",
    }.items():
        folder.write("shipgate.yaml", config)
        folder.run(step)


def starter(folder):
    rows = sample()
    rows.write_csv("wide.csv")
    as_long(rows).write_csv("long.csv")
    rows.select(actual="label", margin="p_kick", split=pl.lit("test")).write_csv("one.csv")
    for name, arguments in {
        "wide": "wide.csv",
        "long": "long.csv --class guess --precision 0.8 --min-recall 0.3",
        "one": "one.csv --label actual --score margin --positive kick --where split=test --folds 4",
    }.items():
        folder.command(f"init {name}", "init", *arguments.split(), "--config", f"{name}.yaml")
        folder.outputs[f"init {name}"]["config"] = Path(f"{name}.yaml").read_text(encoding="utf-8")
        folder.run(f"brief: gate {name}", f"--shipgate-config={name}.yaml")
    folder.command("init without a label", "init", "one.csv")
    folder.command("init over a config", "init", "wide.csv", "--config", "wide.yaml")

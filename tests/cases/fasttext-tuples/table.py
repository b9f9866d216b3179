import ast
import csv
from pathlib import Path


def load():
    for row in csv.DictReader(Path("tuples.csv").read_text().splitlines()):
        names = [name.removeprefix("__label__") for name in ast.literal_eval(row["pred_labels"])]
        yield {"label": row["label"], "score": dict(zip(names, row["pred_probs"].strip("[]").split(), strict=True))}

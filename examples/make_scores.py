"""Writes the score files that this repository gates: python examples/make_scores.py [FOLDER]

The data sets come with scikit-learn, from the UCI repository: handwritten digits by E. Alpaydin and C. Kaynak, and
R. A. Fisher's irises. The labels are theirs.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

LOOPED = (0, 6, 8, 9)


def cross_validated(model, features, labels, method: str) -> tuple[np.ndarray, np.ndarray]:
    splits = list(StratifiedKFold(5, shuffle=True, random_state=0).split(features, labels))
    fold = np.empty(len(labels), int)
    for number, (_, held_out) in enumerate(splits, 1):
        fold[held_out] = number
    return cross_val_predict(model, features, labels, cv=splits, method=method).round(6), fold


def digits() -> pl.DataFrame:
    """A score is the digit's share of the weight among the 15 nearest neighbours."""
    features, labels = load_digits(return_X_y=True)
    model = KNeighborsClassifier(15, weights="distance", algorithm="kd_tree")
    scores, fold = cross_validated(model, features, labels, "predict_proba")
    columns = {"id": [f"digit-{row:04}" for row in range(len(labels))], "label": labels, "fold": fold}
    return pl.DataFrame(columns | {f"p_{digit}": scores[:, digit] for digit in range(10)})


def cascade() -> tuple[pl.DataFrame, pl.DataFrame]:
    """A router that tells digits with a loop from the others, and a model that has learnt only those with one."""
    features, labels = load_digits(return_X_y=True)
    looped = np.isin(labels, LOOPED)
    model = KNeighborsClassifier(15, weights="distance", algorithm="kd_tree")
    shape, fold = cross_validated(model, features, looped, "predict_proba")
    which = np.empty((len(labels), len(LOOPED)))
    for number in np.unique(fold):
        model.fit(features[looped & (fold != number)], labels[looped & (fold != number)])
        which[fold == number] = model.predict_proba(features[fold == number]).round(6)
    keys = {"id": [f"digit-{row:04}" for row in range(len(labels))], "fold": fold}
    router = keys | {"label": np.where(looped, "loop", "open"), "p_loop": shape[:, 1], "p_open": shape[:, 0]}
    loops = keys | {"label": labels} | {f"p_{digit}": which[:, index] for index, digit in enumerate(LOOPED)}
    return pl.DataFrame(router), pl.DataFrame(loops)


def smeared_weeks() -> tuple[pl.DataFrame, pl.DataFrame]:
    """Two made-up weeks of production for the router: each digit is smeared by a pixel, as by a worn scanner."""
    features, labels = load_digits(return_X_y=True)
    looped, images = np.isin(labels, LOOPED), features.reshape(-1, 8, 8)
    smeared = ((images + np.roll(images, 1, axis=1)) / 2).reshape(-1, 64)
    model, score = KNeighborsClassifier(15, weights="distance", algorithm="kd_tree"), np.empty(len(labels))
    for seen, held_out in StratifiedKFold(5, shuffle=True, random_state=0).split(features, looped):
        score[held_out] = model.fit(features[seen], looped[seen]).predict_proba(smeared[held_out])[:, 1].round(6)
    rows = pl.DataFrame({"label": np.where(looped, "loop", "open"), "p_loop": score})
    return rows.gather_every(2), rows.gather_every(2, offset=1)


def iris() -> pl.DataFrame:
    """Signed margins for virginica against versicolor, with the four measurements drowned in noise features."""
    data = load_iris()
    kept = data.target > 0
    noise = np.random.RandomState(0).normal(size=(kept.sum(), 200))
    features, labels = np.hstack([data.data[kept], noise]), data.target_names[data.target[kept]]
    margin, fold = cross_validated(LinearSVC(random_state=0, max_iter=100_000), features, labels, "decision_function")
    return pl.DataFrame({"label": labels, "fold": fold, "margin": margin})


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "scores"
    folder.mkdir(exist_ok=True)
    digits().write_csv(folder / "digits.csv")
    iris().write_csv(folder / "iris.csv")
    names = ("shapes.csv", "loops.csv", "week1.csv", "week2.csv")
    for name, frame in zip(names, (*cascade(), *smeared_weeks()), strict=True):
        frame.write_csv(folder / name)

"""`stale` judges by the scores themselves, and a Git LFS pointer is the model that it stands for."""

import hashlib
import json
import shutil

import numpy as np
import polars as pl
import pytest

from pytest_shipgate.policy import load_policy, model_hash
from tests.conftest import ROOT, drums

pytestmark = pytest.mark.usefixtures("without_fragility")

TOP = "baseline: base.json\n"


def pointer_to(content):
    digest = hashlib.sha256(content).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"


@pytest.fixture
def recorded(project):
    project.write("model.bin", "weights")
    project.configure("model: model.bin", TOP)
    assert project.run("--shipgate-update", "--shipgate-report=policy:policy.json").ret == 0
    return project


def is_stale(project, *flags):
    return all("stale" in entry["failed"] for entry in project.run(*flags).classes.values())


@pytest.mark.parametrize("ids", [True, False])
def test_old_scores_are_stale_however_they_are_saved(recorded, ids):
    frame = drums() if ids else drums().drop("id")
    frame.write_csv("drums.csv")
    recorded.run("--shipgate-update")
    recorded.write("model.bin", "new weights")
    frame.write_csv("drums.csv", separator=";", line_terminator="\r\n")
    assert is_stale(recorded)
    recorded.write("shipgate.yaml", recorded.read("shipgate.yaml").replace("drums.csv", "drums.parquet"))
    frame.reverse().select(frame.columns[::-1]).cast({pl.Float64: pl.Float32}).write_parquet("drums.parquet")
    assert is_stale(recorded, "--shipgate-update")
    assert is_stale(recorded)
    frame.with_columns(p_hat=pl.col("p_hat") * 0.999).write_parquet("drums.parquet")
    assert recorded.run().ret == 0


def test_scores_that_were_only_saved_again_are_not_stale_for_their_own_model(recorded):
    drums().reverse().write_csv("drums.csv", separator="\t")
    run = recorded.run()
    assert (run.ret, "does not have the hashes" in run.text) == (0, False)


def test_the_same_values_on_other_rows_are_fresh_and_mended_labels_are_not(recorded):
    recorded.write("model.bin", "new weights")
    drums().with_columns(p_kick=np.roll(drums()["p_kick"], 3)).write_csv("drums.csv")
    assert not is_stale(recorded)
    drums().with_columns(label=drums()["label"].scatter(0, "hat")).write_csv("drums.csv")
    assert is_stale(recorded)


def test_a_fed_layer_is_stale_too(recorded):
    recorded.write("shipgate.yaml", recorded.read("shipgate.yaml").replace("drums.csv", "fixture"))
    test = """
        import polars as pl
        def test_drums(shipgate):
            rows, names = pl.read_csv("drums.csv"), ["kick", "snare", "hat"]
            scores = rows.select([f"p_{name}" for name in names]).to_numpy()
            shipgate.check("drums", rows["label"], scores, classes=names)
    """
    recorded.write("test_drums.py", test)
    assert recorded.run("--shipgate-update").ret == 0
    recorded.write("model.bin", "new weights")
    assert is_stale(recorded)
    recorded.scores(seed=1)
    assert not is_stale(recorded)


def test_a_pointer_is_the_model_that_it_stands_for(recorded):
    recorded.write("model.bin", pointer_to(b"weights"))
    assert recorded.run().ret == 0
    assert load_policy("policy.json", models={"drums": "model.bin"})
    recorded.write("model.bin", pointer_to(b"new weights"))
    assert is_stale(recorded)
    with pytest.raises(ValueError, match="another model"):
        load_policy("policy.json", models={"drums": "model.bin"})


def test_a_pointer_in_a_folder_is_too(project):
    for folder, weights in {"pulled": "weights", "pointers": pointer_to(b"weights").replace("\n", "\r\n")}.items():
        project.write(f"{folder}/config.json", "{}")
        project.write(f"{folder}/model.bin", weights)
    assert model_hash("pulled") == model_hash("pointers")


@pytest.mark.parametrize("pulled", [False, True])
def test_files_that_recorded_the_hash_of_a_pointers_text_still_match(project, pulled):
    shutil.copytree(ROOT / "tests/format_2", project.path, dirs_exist_ok=True)
    weights = (project.path / "model.bin").read_bytes()
    old = hashlib.sha256(pointer_to(weights).encode()).hexdigest()
    for name in ("baseline.json", "policy.json"):
        project.write(name, project.read(name).replace(hashlib.sha256(weights).hexdigest(), old))
    assert json.loads(project.read("baseline.json"))["models"]["top"]["model"] == old
    if not pulled:
        project.write("model.bin", pointer_to(weights))
    assert project.run().ret == 0
    assert load_policy("policy.json", models={"top": "model.bin"})

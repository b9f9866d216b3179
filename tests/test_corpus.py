"""Score files that other people published, with independently computed results."""

import json
import shutil

import pytest

from tests.helpers import gate

FOLDERS = "20news bsep hiv hpc-cv imagenet-top1 iris-folds log-probabilities mljar ocean pan20 pan20-excel segment"


@pytest.mark.parametrize("folder", FOLDERS.split())
def test_a_public_file_gives_its_expected_figures(project, corpus, folder):
    result = project.run("--rootdir=.", f"--shipgate-config={corpus / folder / 'shipgate.yaml'}", "--tb=no")
    expected = json.loads((corpus / folder / "expected.json").read_text())
    found = {
        layer["name"]: {
            entry["name"]: {key: entry[key] for key in expected[layer["name"]][entry["name"]]}
            for entry in layer["classes"]
        }
        for layer in result.report["layers"]
    }
    assert found == expected


def test_compounds_that_recur_across_cycles_are_refused(tmp_path, corpus):
    keys = f"""
        scores: {corpus / "bsep/BSEP_classification_ChemProp_LightGBM.csv"}
        where: {{method: LGBM, split: random}}
        columns: {{label: BSEP, score: BSEP_prob, group: Name, fold: cv_cycle}}
    """
    assert "straddles folds" in gate(tmp_path, keys)["error"]


@pytest.mark.parametrize(
    ("better", "worse", "keys"),
    [
        ("hiv/hiv_svm.csv", "hiv/hiv_nn.csv", "precision: 0.8, columns: {label: labels, score: predictions}"),
        (
            "pan20/boenninghoff20-large/answers.jsonl",
            "pan20/boenninghoff20-small/answers.jsonl",
            "precision: 0.95, truth: truth.jsonl, columns: {label: same, score: value}",
        ),
    ],
)
def test_a_real_drop_fails_and_its_reverse_passes(project, corpus, better, worse, keys):
    shutil.copyfile(corpus / "pan20/truth.jsonl", project.path / "truth.jsonl")

    def run(model, *flags):
        project.write("shipgate.yaml", f"baseline: base.json\nlayers:\n  model: {{scores: {corpus / model}, {keys}}}\n")
        entry = project.run(*flags).classes["positive"]
        return entry["failed"], entry["regression"]["state"]

    run(better, "--shipgate-update")
    assert (run(better), run(worse)) == (([], "same"), (["regression"], "dropped"))
    run(worse, "--shipgate-update")
    assert (run(worse), run(better)) == (([], "same"), ([], "improved"))

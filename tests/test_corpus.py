"""Score files that other people published, with independently computed results."""

import json
import shutil

import polars as pl
import pytest
import yaml

from tests.helpers import gate

pytestmark = pytest.mark.usefixtures("without_fragility")

FOLDERS = [
    *("20news", "bsep", "face-distances", "hiv", "hpc-cv", "imagenet-top1", "iris-folds", "log-probabilities"),
    *("mljar", "ocean", "pan20", "pan20-excel", "segment", "verification"),
]
# Their expected figures take the rows of a group as independent.
GROUPED = ("bsep", "ocean")


def part(found, expected):
    """The fields that are expected. A report has more."""
    return {key: part(found[key], expected[key]) for key in expected} if isinstance(expected, dict) else found


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_public_file_gives_its_expected_figures(project, corpus, folder):
    config = corpus / folder / "shipgate.yaml"
    if folder in GROUPED:
        document = yaml.safe_load(config.read_text())
        for layer in document["layers"].values():
            layer |= {"independent_rows": True, "scores": str(corpus / folder / layer["scores"])}
        (config := project.path / "shipgate.yaml").write_text(yaml.safe_dump(document))
    result = project.run("--rootdir=.", f"--shipgate-config={config}", "--tb=no")
    expected = json.loads((corpus / folder / "expected.json").read_text())
    if (corpus / folder / "anchored.json").exists():  # `expected.json` has the thresholds of the plain search
        for layer, thresholds in json.loads((corpus / folder / "anchored.json").read_text()).items():
            for name, threshold in thresholds.items():
                expected[layer][name]["threshold"] = threshold
    found = {layer["name"]: {entry["name"]: entry for entry in layer["classes"]} for layer in result.report["layers"]}
    assert {name: set(classes) for name, classes in found.items()} == {name: set(own) for name, own in expected.items()}
    assert part(found, expected) == expected


def test_missed_objects_count_against_a_detector(project, corpus):
    result = project.run("--rootdir=.", f"--shipgate-config={corpus / 'detections/shipgate.yaml'}", "--tb=no")
    detections = pl.read_csv(corpus / "detections/detections.csv")
    assert sum(entry["positives"] for entry in result.classes.values()) == detections["correct"].sum() + 419
    assert "judged detections only" not in result.text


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

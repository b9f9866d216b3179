"""Which side of a comparison each setting comes from, and what the reviewer is told when it moves."""

import pytest

EVERY_CLASS_AT_95 = "classes: {kick: {confidence: 0.95}, snare: {confidence: 0.95}, hat: {confidence: 0.95}}\n"


def configure(project, keys):
    project.configure(keys, top="baseline: base.json\n")


def commit_baseline(project, keys=""):
    configure(project, keys)
    project.scores((4, 4, 4), size=1500)
    project.run("--shipgate-update")
    project.commit()


def compared(project, *flags):
    return project.run(*flags).classes["snare"]["regression"]


@pytest.mark.parametrize(
    "keys",
    [
        f"{EVERY_CLASS_AT_95}confidence: 0.999999",
        "regression_margin: 0.5",
        "classes: {snare: {regression_margin: 0.5}}",
        "max_recall_drop: 0.001",
    ],
)
def test_against_a_ref_the_regression_keys_are_those_of_the_ref(project, keys):
    commit_baseline(project)
    project.scores((4, 3, 4), size=1500)
    unchanged = compared(project, "--shipgate-against=main")
    configure(project, keys)
    assert compared(project, "--shipgate-against=main") == unchanged
    assert compared(project)["detectable"] != unchanged["detectable"]


def test_a_class_has_its_own_margin_and_the_confidence_of_its_layer(project):
    commit_baseline(project, "classes: {snare: {confidence: 0.8, regression_margin: 0.2}, kick: {confidence: 0.8}}")
    classes = project.run().classes
    assert classes["snare"]["regression"]["detectable"] == pytest.approx(0.2)
    assert classes["kick"]["regression"]["detectable"] == pytest.approx(0.01)


def test_the_detectable_drop_is_corrected_for_the_number_of_classes(project):
    def detectable(keys):
        commit_baseline(project, keys)
        project.scores((4, 3, 4), size=1500)
        return compared(project)["detectable"]

    among_three = detectable(f"{EVERY_CLASS_AT_95}confidence: 0.97")
    alone = detectable("ignore: [kick, hat]\nclasses: {snare: {confidence: 0.95}}\nconfidence: 0.99")
    assert among_three == pytest.approx(alone)  # 3% shared among three is 1% each
    assert alone > detectable("ignore: [kick, hat]\nclasses: {snare: {confidence: 0.95}}\nconfidence: 0.97")


@pytest.mark.parametrize(("cap", "state"), [(0.03, "same"), (0.029, "dropped")])
def test_a_drop_may_equal_max_recall_drop(project, cap, state):
    def write_scores(missed):
        rows = [(1, 0.0)] * missed + [(1, 0.9)] * (100 - missed) + [(0, 0.0)] * 100
        project.write("drums.csv", "label,score\n" + "".join(f"{label},{score}\n" for label, score in rows))

    configure(project, f"regression_margin: 0.5\nmax_recall_drop: {cap}")
    write_scores(0)
    project.run("--shipgate-update")
    write_scores(3)
    assert project.run().classes["positive"]["regression"]["state"] == state


@pytest.mark.parametrize(
    "keys", ["min_support: 21", "method: strict", "confidence: 0.9", "trim: true", "floor: 0.1", "columns: {id: none}"]
)
def test_a_setting_that_moves_the_figures_stops_the_comparison(project, keys):
    commit_baseline(project)
    configure(project, keys)
    assert compared(project)["state"] == "settings"


@pytest.mark.parametrize(
    ("key", "tight", "loose"),
    [
        ("min_support", 30, 25),
        ("min_recall", 0.5, 0.4),
        ("min_recall", 0.5, "none"),
        ("confidence", 0.95, 0.9),
        ("max_swing", 0.5, 0.6),
        ("max_swing", 0.5, "none"),
        ("max_recall_swing", 0.3, 0.4),
        ("regression_margin", 0.02, 0.03),
        ("max_recall_drop", 0.1, "none"),
        ("method", "strict", "wilson"),
        ("blank_labels", "error", "skip"),
        ("blank_scores", "error", "unscored"),
    ],
)
def test_the_reviewer_is_told_of_a_looser_key_and_not_of_a_tighter_one(project, key, tight, loose):
    def listed(before, after):
        project.configure(f"{key}: {before}")
        project.commit()
        project.configure(f"{key}: {after}")
        return [item for item in project.run("--shipgate-against=main").report["review"] if f"`{key}`" in item]

    assert len(listed(tight, loose)) == 1
    assert listed(loose, tight) == []


@pytest.mark.parametrize(
    ("until", "listed"), [(", until: 2998-12-31", 0), (", until: 2999-01-01", 0), (", until: 2999-01-02", 1), ("", 1)]
)
def test_the_reviewer_is_told_of_a_waiver_that_lasts_longer(project, until, listed):
    project.configure("classes: {hat: {waive: {reason: quiet, until: 2999-01-01}}}")
    project.commit()
    project.configure(f"classes: {{hat: {{waive: {{reason: quiet{until}}}}}}}")
    assert len(project.run("--shipgate-against=main").report["review"]) == listed


def test_a_drop_or_a_gain_counts_from_the_margin_on(project):
    """Where the ranking score has clearly moved, the size in recall decides."""

    def state(margin, before, after):
        configure(project, f"regression_margin: {margin}")
        project.scores((4, before, 4), size=1500)
        project.run("--shipgate-update")
        project.scores((4, after, 4), size=1500)
        return compared(project)

    for skills, clear in (((4, 2.8), "dropped"), ((2.8, 4), "improved")):
        change = state(0, *skills)
        spare = abs(change["drop"])
        assert state(round(spare - 0.002, 6), *skills)["state"] == clear
        assert state(round(spare + 0.002, 6), *skills)["state"] == "same"

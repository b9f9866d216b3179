"""Which failures a waiver excuses, and until when."""

import json
from datetime import date, timedelta

import pytest

from tests.checks.rows import NEGATIVES, write

pytestmark = pytest.mark.usefixtures("without_fragility")


@pytest.mark.parametrize(("days_left", "status"), [(0, "waived"), (-1, "fail")])
def test_a_waiver_applies_on_its_last_day(project, days_left, status):
    project.scores((5, 5, 1))
    today = None
    while today != date.today():  # once more, if midnight came during the run
        today = date.today()
        project.configure(f"classes: {{hat: {{waive: {{reason: quiet, until: {today + timedelta(days_left)}}}}}}}")
        result = project.run()
    assert result.classes["hat"]["status"] == status


def test_a_waiver_must_cover_every_failed_check(project):
    keys = "min_recall: 0.9\nshipped_threshold: 0.95\nclasses: {positive: {waive: {reason: few, checks: [recall]}}}"
    write(project, [(50, 1, 0.9), (50, 1, 0.0), NEGATIVES], keys)
    entry = project.run().classes["positive"]
    assert entry["failed"] == ["recall", "shipped"]
    assert entry["status"] == "fail"


def test_a_waived_class_is_left_out_of_the_policy_although_it_has_a_threshold(project):
    write(
        project, [(50, 1, 0.9), (50, 1, 0.0), NEGATIVES], "min_recall: 0.9\nclasses: {positive: {waive: {reason: few}}}"
    )
    assert project.run("--shipgate-report=policy:policy.json").classes["positive"]["threshold"] == 0.9
    policy = json.loads(project.read("policy.json"))
    assert policy["layers"] == {"drums": {}}
    assert policy["left_out"] == {"drums": {"positive": "waived"}}

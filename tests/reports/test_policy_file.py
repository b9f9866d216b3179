"""Which classes a policy holds, and in which format."""

import hashlib
import json

import pytest

from pytest_shipgate.reports.policy_file import render_policy
from pytest_shipgate.results import GateResult, LayerResult
from tests.reports.browsing import failing, made_up, waived


@pytest.fixture
def policy_of(tmp_path):
    (config := tmp_path / "shipgate.yaml").write_bytes(b"layers: {}")
    return lambda **layer: json.loads(render_policy(GateResult([LayerResult("drums", "", 1, **layer)]), config))


def test_it_holds_the_classes_that_pass_or_fail_only_shipped_and_says_why_the_others_are_left_out(policy_of):
    classes = [made_up("kick"), failing("snare", "shipped"), failing("hat"), waived("gong")]
    policy = policy_of(classes=classes, ignored=["other"])
    assert (policy["verdict"], list(policy["layers"]["drums"])) == ("fail", ["kick", "snare"])
    assert policy["left_out"] == {"drums": {"hat": "fail", "gong": "waived", "other": "ignored"}}
    assert policy["sha256"] == {"shipgate.yaml": hashlib.sha256(b"layers: {}").hexdigest()}


@pytest.mark.parametrize(
    ("serving", "number"),
    [({}, 1), ({"lower_is_better": True}, 2), ({"hard_labels": True}, 2), ({"decide": "argmax"}, 2)],
)
def test_it_has_the_oldest_format_that_can_state_how_it_is_served(policy_of, serving, number):
    policy = policy_of(classes=[made_up("kick")], **serving)
    assert (policy["format"], "serving" in policy) == (number, number == 2)

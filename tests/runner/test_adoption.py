"""--shipgate-adopt and the config's `baseline` key."""

import hashlib
import json

import pytest

from tests.conftest import CONFIG

COMMENTED = "# Mönch's gate\n# baseline: base.json\n" + CONFIG


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_it_uncomments_the_key_and_changes_nothing_else(project, ending):
    config = project.path / "shipgate.yaml"
    config.write_bytes(COMMENTED.replace("\n", ending).encode())
    result = project.run("--shipgate-adopt", "--shipgate-report=policy:policy.json")
    assert "Turned on `baseline` in shipgate.yaml" in result.text
    assert config.read_bytes() == COMMENTED.replace("# baseline", "baseline").replace("\n", ending).encode()
    hashes = json.loads(project.read("policy.json"))["sha256"]
    assert hashes["shipgate.yaml"] == hashlib.sha256(config.read_bytes()).hexdigest()
    assert project.run().classes["kick"]["regression"]["state"] == "same"


@pytest.mark.parametrize(
    "flags", [("--shipgate-adopt", "-k", "kick"), ("--shipgate-adopt", "--co"), ("--shipgate-update",)]
)
def test_a_run_that_adopts_nothing_leaves_the_config(project, flags):
    project.write("shipgate.yaml", COMMENTED)
    project.run(*flags)
    assert project.read("shipgate.yaml") == COMMENTED
    assert not (project.path / "base.json").exists()


@pytest.mark.parametrize("top", ["", "# baseline: not for now\n"])
def test_without_that_comment_it_asks_for_the_key(project, top):
    project.configure(top=top)
    result = project.run("--shipgate-adopt")
    assert result.ret == 4
    assert "--shipgate-adopt needs the `baseline` key" in result.text


def test_it_is_refused_beside_a_ref(project):
    project.configure(top="baseline: base.json\n")
    assert "--shipgate-adopt accepts the changes" in project.run("--shipgate-adopt", "--shipgate-against=main").text

"""Wherever the baseline lies at the ref, a real drop is compared with it, or the run is red."""

import hashlib
import shlex
import shutil
import sys

import pytest

from pytest_shipgate.baseline.git import Repository
from pytest_shipgate.errors import ConfigError
from tests.baseline.projects import AGAINST, BAD, GOOD, TOP, update
from tests.conftest import CONFIG

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")


def record(project, scores, *flags):
    project.scores(scores, size=3000)
    if flags:
        project.run("--shipgate-update", *flags)
    else:
        update(project)


def branch_off(project):
    project.commit()
    project.git("checkout", "-b", "change")


def assert_caught(result):
    assert result.ret == 1
    assert result.classes["snare"]["failed"] == ["regression"]


def assert_refused(result, said):
    assert result.ret == 4
    assert said in result.text


def commit_inner(project):
    project.git("-C", "inner", "init", "-b", "main")
    project.git("-C", "inner", "add", "-A")
    project.git("-C", "inner", "commit", "-m", "Record")


@pytest.mark.parametrize("config_too", [False, True])
def test_a_baseline_in_a_submodule(project, config_too):
    flags = ["--shipgate-config=inner/shipgate.yaml"] if config_too else []
    project.configure(top="baseline: inner/base.json\n")
    project.write("inner/shipgate.yaml", TOP + CONFIG.replace("drums.csv", "../drums.csv"))
    record(project, GOOD, *flags)
    commit_inner(project)
    branch_off(project)
    record(project, BAD, *flags)
    commit_inner(project)
    project.commit()
    assert_caught(project.run(AGAINST, *flags))
    shutil.rmtree(project.path / "inner/.git")
    assert_refused(project.run(AGAINST, *flags), "git submodule update --init inner")
    commit_inner(project)
    assert_refused(project.run(AGAINST, *flags), "git -C inner fetch")


def test_a_baseline_that_the_refs_config_names_must_be_there(project):
    project.configure(top=TOP)
    branch_off(project)
    record(project, BAD)
    project.commit()
    assert_refused(project.run(AGAINST), "main has no base.json")


@pytest.mark.parametrize("untracked", ["base.json", "shipgate.yaml\nbase.json"])
def test_a_first_baseline_that_git_ignores_is_refused(project, untracked):
    project.write(".gitignore", untracked)
    branch_off(project)
    project.configure(top=TOP)
    record(project, GOOD)
    assert_refused(project.run(AGAINST), "base.json is not in git")


@posix
@pytest.mark.parametrize("linked", ["folder", "file", "config"])
def test_a_repointed_link_is_read_as_the_ref_had_it(project, linked):
    flags = ["--shipgate-config=current/shipgate.yaml"] if linked == "config" else []
    project.configure(top=TOP if linked == "file" else "baseline: current/base.json\n")
    (project.path / "base.json").symlink_to("current/base.json")
    for version, scores in (("v1", GOOD), ("v2", BAD)):
        project.write(f"{version}/shipgate.yaml", TOP + CONFIG.replace("drums.csv", "../drums.csv"))
        (project.path / "current").unlink(missing_ok=True)
        (project.path / "current").symlink_to(version)
        record(project, scores, *flags)
        if version == "v1":
            branch_off(project)
    assert_caught(project.run(AGAINST, *flags))


@pytest.mark.parametrize("other_layer", ["toms", "drums"])
def test_two_gates_moved_at_once(project, other_layer):
    for folder, layer in (("a", "drums"), ("b", other_layer)):
        project.write(
            f"{folder}/gate.yml", TOP + CONFIG.replace("drums.csv", "../drums.csv").replace("drums:", f"{layer}:")
        )
        record(project, GOOD, f"--shipgate-config={folder}/gate.yml")
    branch_off(project)
    project.git("mv", "a", "c")
    project.git("mv", "b", "d")
    project.git("mv", "c/gate.yml", "c/new.yaml")
    record(project, BAD, "--shipgate-config=c/new.yaml")
    result = project.run(AGAINST, "--shipgate-config=c/new.yaml")
    if other_layer == "drums":
        assert_refused(result, "Move one gate at a time")
    else:
        assert_caught(result)


def test_a_baseline_moved_while_the_refs_config_is_unreadable(project):
    project.configure(top=TOP)
    record(project, GOOD)
    project.configure("typo: 1", top=TOP)
    branch_off(project)
    project.configure(top="baseline: moved.json\n")
    record(project, BAD)
    assert_refused(project.run(AGAINST), "nothing can be compared")


def test_a_baseline_in_git_lfs(project):
    project.configure(top=TOP)
    record(project, BAD)
    project.commit("An older baseline, from before LFS")
    record(project, GOOD)
    content = (project.path / "base.json").read_bytes()
    digest = hashlib.sha256(content).hexdigest()
    project.write(
        "base.json", f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"
    )
    branch_off(project)
    assert_refused(project.run("--shipgate-update"), "git lfs pull")
    (project.path / "base.json").unlink()
    record(project, BAD)
    assert_refused(project.run(AGAINST), "git lfs fetch")
    project.write(f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}", content.decode())
    assert_caught(project.run(AGAINST))


@pytest.mark.parametrize(
    ("tag", "ref", "branch"),
    [
        ("main", "main", "refs/heads/main"),
        ("main", "main~0", "refs/heads/main"),
        ("origin/main", "origin/main", "refs/remotes/origin/main"),
        ("main", "main", "refs/remotes/origin/main"),
    ],
)
def test_a_tag_is_not_taken_for_the_branch(project, tag, ref, branch):
    project.configure(top=TOP)
    record(project, GOOD)
    branch_off(project)
    project.git("branch", "-D", "main")
    project.git("update-ref", branch, "HEAD")
    record(project, BAD)
    project.commit()
    project.git("tag", tag)
    assert_refused(project.run(f"--shipgate-against={ref}"), f"Write it in full: {branch} or refs/tags/{tag}.")
    assert_caught(project.run(f"--shipgate-against={branch}"))


def test_the_fetch_command_mends_a_shallow_clone(branch, monkeypatch):
    branch.commit()
    branch.git("clone", "--depth=1", "--branch=change", branch.path.as_uri(), "clone")
    monkeypatch.chdir("clone")
    result = branch.run("--rootdir=.", "--shipgate-against=origin/main")
    assert (result.ret, "this shallow clone" in result.text) == (4, True)
    branch.git("-C", "clone", *result.text.split("run: git ")[1].split())
    assert branch.run("--rootdir=.", "--shipgate-against=origin/main").ret == 0


@pytest.mark.parametrize("ref", ["", "--output=made", "main; touch made", "$(touch made)", "main:base.json"])
def test_a_ref_is_only_ever_a_name(branch, ref):
    assert branch.run(f"--shipgate-against={ref}").ret == 4
    assert not (branch.path / "made").exists()


def test_outside_a_repository_the_cause_is_named(project):
    result = project.run(AGAINST)
    assert (result.ret, "not a git repository" in result.text) == (4, True)


@pytest.mark.parametrize("clone", ["--depth=1", "--single-branch"])
def test_the_fetch_command_creates_any_ref_that_is_asked_for(project, clone):
    project.commit("First")
    project.git("branch", "change")
    project.commit("Second")
    second = project.git("rev-parse", "HEAD").strip()
    project.git("tag", "-a", "-m", "Release", "v1.0")
    project.git("branch", "release/1.0")
    project.commit("Third")
    third = project.git("rev-parse", "HEAD").strip()
    refs = dict.fromkeys(["main", "origin/main", "refs/remotes/origin/main", "refs/heads/main", "origin/HEAD"], third)
    refs |= dict.fromkeys(
        ["origin/main~1", "main^", "v1.0", "refs/tags/v1.0", "release/1.0", second, second[:8]], second
    )
    for index, (ref, commit) in enumerate(refs.items()):
        project.git("clone", clone, "--branch=change", project.path.as_uri(), f"clone{index}")
        repository = Repository(project.path / f"clone{index}")
        with pytest.raises(ConfigError, match="has no commit") as refusal:
            repository.resolve(ref)
        project.git("-C", f"clone{index}", *shlex.split(str(refusal.value).split("run: git ")[1]))
        assert repository.resolve(ref) == commit, ref

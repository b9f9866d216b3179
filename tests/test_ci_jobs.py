"""The jobs in docs/regression.md, run on local repositories laid out as each host lays them out."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from pytest_shipgate.policy import load_policy
from tests.conftest import CONFIG, ROOT
from tests.pages import blocks

FILES = {block.title: block.text for block in blocks("docs/regression.md")}
GITHUB, GITLAB = (yaml.safe_load(FILES[name]) for name in (".github/workflows/shipgate.yml", ".gitlab-ci.yml"))
SCRIPTS = {
    "GitHub": [step["run"] for step in GITHUB["jobs"]["shipgate"]["steps"] if "run" in step],
    "GitLab": GITLAB["shipgate"]["script"],
}


def commit_model(project, snare):
    project.scores((5, snare, 5), size=3000)
    project.run("--shipgate-update")
    project.commit()


def open_a_change(project, snare):
    """Commits by name. The target moves on twice after the branch leaves it, the second time with a better model."""
    commits = {}

    def name(commit):
        commits[commit] = project.git("rev-parse", "HEAD").strip()

    project.write(".gitignore", "out\n")
    project.write("make_scores.py", "# The scores are committed.\n")
    project.commit()
    name("without a baseline")
    project.configure(top="baseline: base.json\n")
    commit_model(project, 3)
    name("branched from")
    project.git("switch", "-c", "change")
    commit_model(project, snare)
    name("change")
    project.git("switch", "main")
    project.commit("Someone else's change")
    name("merged into")
    project.git("switch", "-c", "merged")
    project.git("merge", "--no-ff", "change")
    project.git("switch", "main")
    commit_model(project, 6)
    return commits


def run_job(project, host, branch, variables, origin="."):
    project.git("clone", "--branch", branch, origin, "clone")
    project.git("-C", "clone", "switch", "--detach")
    install, *steps = SCRIPTS[host]
    assert install.startswith("pip install")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command, environment = ["bash", "-e", "-c", "\n".join(steps)], os.environ | variables | {"PATH": path}
    return subprocess.run(command, cwd="clone", env=environment, capture_output=True, text=True, check=False)


def pull_request(project, commits):
    return run_job(project, "GitHub", "merged", {"TARGET": "main"}), commits["merged into"]


def merge_queue(project, commits):
    """The change is queued behind another, which is not in the target yet."""
    project.git("switch", "-c", "queue", commits["merged into"])
    project.commit("A change that is ahead in the queue")
    ahead = project.git("rev-parse", "HEAD").strip()
    project.git("merge", "--no-ff", "change")
    return run_job(project, "GitHub", "queue", {"TARGET": "", "QUEUE_BASE": ahead}), ahead


def merge_request(project, commits, origin="."):
    variables = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": commits["branched from"], "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": ""}
    return run_job(project, "GitLab", "change", variables, origin), commits["branched from"]


def merge_request_from_a_stale_fork(project, commits):
    project.git("init", "--bare", "fork")
    project.git("push", "fork", "change", f"{commits['without a baseline']}:refs/heads/main")
    return merge_request(project, commits, "fork")


def merged_result(project, commits):
    variables = {
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": commits["branched from"],
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": commits["merged into"],
    }
    return run_job(project, "GitLab", "merged", variables), commits["merged into"]


@pytest.mark.parametrize("event", [pull_request, merge_queue, merge_request_from_a_stale_fork, merged_result])
def test_a_job_blocks_a_drop_since_the_merge_base(project, event):
    done, base = event(project, open_a_change(project, snare=2.3))
    assert done.returncode == 1, done.stderr
    assert f"drums / snare lost recall since {base[:7]}" in done.stdout
    assert (project.path / "clone/shipgate.html").exists()


@pytest.mark.parametrize("event", [pull_request, merge_request])
def test_a_job_does_not_blame_a_change_for_a_gain_on_the_target(project, event):
    done, _ = event(project, open_a_change(project, snare=3))
    assert done.returncode == 0, done.stdout + done.stderr
    project.git("switch", "change")
    assert project.run("--shipgate-against=main").classes["snare"]["failed"] == ["regression"]


@pytest.mark.parametrize(
    ("host", "variables", "status"),
    [
        ("GitHub", {"TARGET": "gone"}, 128),
        ("GitLab", {"CI_MERGE_REQUEST_DIFF_BASE_SHA": "", "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": ""}, 4),
    ],
)
def test_a_job_that_has_no_base_is_red(project, host, variables, status):
    open_a_change(project, snare=3)
    assert run_job(project, host, "change", variables).returncode == status


def test_both_jobs_clone_the_whole_history_as_these_tests_do():
    assert GITHUB["jobs"]["shipgate"]["steps"][0]["with"]["fetch-depth"] == 0
    assert GITLAB["shipgate"]["variables"]["GIT_DEPTH"] == "0"


def test_the_workflows_run_in_a_merge_queue():
    ours = yaml.safe_load((ROOT / ".github/workflows/ci.yml").read_text(encoding="utf-8"))
    assert GITHUB["jobs"]["shipgate"]["env"]["QUEUE_BASE"] == "${{ github.event.merge_group.base_sha }}"
    for workflow in (GITHUB, ours):
        assert "merge_group" in workflow[True]  # YAML reads the key `on` as true


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflows_pass_actionlint(tmp_path):
    (tmp_path / "job.yml").write_text(FILES[".github/workflows/shipgate.yml"])
    command = ["actionlint", tmp_path / "job.yml", *(ROOT / ".github/workflows").glob("*.yml")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.skipif(not shutil.which("dvc"), reason="needs DVC")
def test_the_dvc_stage_runs_every_time_and_no_green_policy_comes_back(project, monkeypatch, tmp_path):
    def dvc(*arguments):
        return subprocess.run(["dvc", *arguments], capture_output=True, text=True, check=False)

    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DVC_NO_ANALYTICS", "1")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("CI", "true")  # so that DVC looks for no update
    project.write("dvc.yaml", FILES["dvc.yaml"])
    project.write("make_scores.py", "import shutil\nshutil.copy('drums.csv', 'scores.csv')\n")
    project.write("shipgate.yaml", CONFIG.replace("drums.csv", "scores.csv"))
    project.commit()
    assert dvc("init").returncode == 0
    for _ in range(2):
        done = dvc("repro")
        assert (done.returncode, "shipgate: PASS" in done.stdout) == (0, True), done.stdout + done.stderr
    assert load_policy("policy.json").verdict == "pass"
    project.scores((5, 1, 5))
    project.write("make_scores.py", project.read("make_scores.py") + "# A new model.\n")
    assert dvc("repro").returncode != 0
    dvc("checkout", "--force")
    with pytest.raises(ValueError, match="its verdict is 'fail'"):
        load_policy("policy.json")

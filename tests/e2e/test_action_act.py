"""Users' workflows under act. scripts/try-workflow runs this, in a network with only loopback."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.e2e.runner import ROOT
from tests.e2e.test_pull_request import BROKEN, CONTRACT, MENDED, SOURCE, softmax_project
from tests.github.server import REPOSITORY, TOKEN, GitHub

pytestmark = pytest.mark.skipif(
    not os.getenv("KERNEL_LEDGER_TEST_ACT"), reason="needs act: run scripts/try-workflow"
)

# With no network there are none of GitHub's artifact actions, so a folder stands in for its store.
# act leaves `strategy.job-index` empty, so the upload makes its name unique.
STAND_INS = {
    "upload-artifact": 'mkdir -p "$STORE" && cp -r "$FROM" "$(mktemp -d "$STORE/$NAME"XXXX)"',
    "download-artifact": 'mkdir -p "$FROM" && cp -r "$STORE"/$PATTERN "$FROM"',
}


def users_workflows():
    """As users copy them, but for two shards, and a runner with neither Docker nor a GPU."""
    workflows = {}
    for file in (ROOT / "bot/kernel_ledger/github/workflows").glob("*.yml"):
        text = file.read_text().replace("shard: [1/1]", "shard: [1/2, 2/2]")
        text = text.replace("mode: measure\n", "mode: measure\n          container: false\n")
        text = text.replace("  mode: ", "  allow-software: true\n          mode: ")
        workflows[f".github/workflows/{file.name}"] = text
    return workflows


def local_actions(folder, workflow):
    """Flags that tell act where each action is."""
    action = folder / "kernel-ledger"
    shutil.copytree(ROOT / "action", action / "action")
    shutil.copy(ROOT / "action.yml", action)
    env = {"NAME": "${{ inputs.name }}", "FROM": "${{ inputs.path }}"}
    env["PATTERN"] = "${{ inputs.pattern }}"
    for name, script in STAND_INS.items():
        runs = {"using": "composite", "steps": [{"shell": "bash", "run": script, "env": env}]}
        inputs = {key: {"default": ""} for key in ("name", "path", "pattern")}
        (folder / name).mkdir()
        (folder / name / "action.yml").write_text(yaml.dump({"inputs": inputs, "runs": runs}))
    used = {s["uses"] for job in yaml.safe_load(workflow)["jobs"].values() for s in job["steps"]}
    homes = {use: folder / use.partition("@")[0].partition("/")[2] for use in used}
    return [f"--local-repository={use}={home}" for use, home in homes.items() if home.exists()]


@pytest.fixture
def world(tmp_path):
    with GitHub(roles={"maintainer": "maintain"}) as github:
        world = softmax_project(tmp_path, github)
        world.git("remote", "set-url", "origin", world.origin)
        world.push("main", users_workflows())
        yield world


@pytest.fixture
def act(world, tmp_path):
    """Runs a workflow on the working tree, and gives the exit code and the artifacts' folder."""
    assert Path("/proc/net/route").read_text().splitlines()[1:] == [], "act must have no network"
    actions = local_actions(tmp_path, users_workflows()[".github/workflows/kernel-ledger.yml"])
    env = {
        "ACT_DISABLE_VERSION_CHECK": "1",
        "HOME": str(tmp_path),
        "KERNEL_LEDGER_LOCKS": str(tmp_path),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }

    def run(workflow, event_name, event):
        store = Path(tempfile.mkdtemp(dir=tmp_path))
        (tmp_path / "event.json").write_text(json.dumps(event))
        command = [
            *("act", event_name, "--eventpath", tmp_path / "event.json", *actions),
            *("--workflows", f".github/workflows/{workflow}.yml"),
            *("-P", "self-hosted=-self-hosted", "-P", "ubuntu-latest=-self-hosted"),
            *("--action-offline-mode", "--pull=false", "--no-cache-server"),
            *("--container-daemon-socket", "-", "-s", f"GITHUB_TOKEN={TOKEN}"),
            *("--env", f"GITHUB_API_URL={world.github.url}", "--env", f"STORE={store}"),
            *("--env", f"GITHUB_REPOSITORY={REPOSITORY}"),
        ]
        return subprocess.run(command, cwd=world.work, env=env, timeout=300).returncode, store

    return run


def check(world, act, number):
    world.merge(number)
    event = {"number": number, "pull_request": world.github.pull(number)}
    return act("kernel-ledger", "pull_request", event)


def test_the_check_workflow_refuses_a_broken_kernel_and_passes_its_fix(world, act):
    number = world.propose({SOURCE: BROKEN})

    code, store = check(world, act, number)

    assert (code, world.state(number)) == (1, "failure")
    assert "Worst element" in world.comment(number)
    assert list(store.glob("kernel-ledger-report-*/**/*.npz"))

    world.push("change", {SOURCE: MENDED})

    assert (check(world, act, number)[0], world.state(number)) == (0, "success")
    assert "Passed" in world.comment(number)


def test_the_publishing_workflow_passes_a_forks_approved_loosening(world, act):
    looser = {"contracts/softmax.yml": CONTRACT.replace("1e-5", "1e-4")}
    number = world.propose(looser, owner="stranger")
    code, store = check(world, act, number)
    assert (code, world.state(number)) == (0, None)
    world.store(world.head(number), *store.glob("kernel-ledger-results-*/*.json"))
    world.github.review(number, "maintainer")
    world.git("checkout", "-q", "main")
    run = {"event": "pull_request_review", "conclusion": "success", "head_sha": world.head(number)}

    code, _ = act("kernel-ledger-publish", "workflow_run", {"workflow_run": run})

    assert (code, world.state(number)) == (0, "success")


def test_the_reseed_workflow_opens_a_pull_request_that_passes(world, act):
    code, _ = act("kernel-ledger-reseed", "schedule", {})

    assert (code, world.state(1)) == (0, "success")
    assert "changed 1 file of the ledger" in world.github.pulls[1]["body"]

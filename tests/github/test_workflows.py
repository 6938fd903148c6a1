import runpy
from pathlib import Path

import pytest
import yaml

from kernel_ledger.github import recheck

ROOT = Path(__file__).parents[2]
SYNC = runpy.run_path(str(ROOT / "scripts/sync-workflows"))
TEMPLATES = {file.name: file.read_text() for file in sorted(SYNC["TEMPLATES"].glob("*.yml"))}
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
JOBS = [job for text in TEMPLATES.values() for job in yaml.safe_load(text)["jobs"].values()]


@pytest.mark.parametrize("name", TEMPLATES)
def test_this_repository_runs_the_workflows_that_users_copy(name):
    own = (ROOT / ".github/workflows" / name).read_text()

    assert own == SYNC["own_copy"](TEMPLATES[name]), "run scripts/sync-workflows"
    assert "OWNER" not in own


def test_no_job_on_a_gpu_runner_may_write():
    measuring = [job["permissions"] for job in JOBS if "self-hosted" in job["runs-on"]]

    assert measuring == [{"contents": "read"}] * 2


def test_the_workflows_pass_only_inputs_that_the_action_has():
    steps = [s for job in JOBS for s in job["steps"] if s.get("uses", "").startswith("OWNER/")]

    assert len(steps) == 5
    assert all(step["with"].keys() <= ACTION["inputs"].keys() for step in steps)


def test_the_publishing_workflow_listens_to_the_others_by_their_names():
    workflows = {name: yaml.safe_load(text) for name, text in TEMPLATES.items()}
    triggers = workflows["kernel-ledger-publish.yml"][True]  # YAML 1.1 reads `on` as true

    heard = [workflows[name]["name"] for name in ("kernel-ledger.yml", "kernel-ledger-review.yml")]
    assert triggers["workflow_run"]["workflows"] == heard


def test_the_publishing_workflow_has_triggers_that_a_fork_cannot_hold_up():
    workflow = yaml.safe_load(TEMPLATES["kernel-ledger-publish.yml"])
    alternatives = [part.strip() for part in workflow["jobs"]["publish"]["if"].split("||")]

    for event in recheck.EVENTS:
        assert event in workflow[True]
        assert f"github.event_name == '{event}'" in alternatives
    assert workflow[True]["pull_request_target"] == {"types": ["edited"]}
    assert "github.event.changes.base" in alternatives
    assert not any("ref" in step["with"] for step in workflow["jobs"]["publish"]["steps"])

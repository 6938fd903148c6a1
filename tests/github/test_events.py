"""GitHub's own example events, and its description of the API that the server is held to."""

import json
import os
from dataclasses import replace

import pytest
import requests

from kernel_ledger.core.problems import CheckError
from kernel_ledger.github.api import Pull
from kernel_ledger.github.events import Change, Nothing, find_change
from kernel_ledger.github.job import WorkflowJob
from tests.github import spec
from tests.github.server import REPOSITORY, TOKEN

ENVIRONMENT = {
    "GITHUB_TOKEN": TOKEN,
    "GITHUB_API_URL": "http://127.0.0.1",
    "GITHUB_REPOSITORY": REPOSITORY,
    "GITHUB_EVENT_NAME": "push",
    "GITHUB_EVENT_PATH": "event.json",
}

installed = pytest.mark.skipif(not spec.FILE.exists() and not os.getenv("CI"), reason=spec.MISSING)


@pytest.fixture(scope="module")
def examples():
    file = spec.PACKAGES / "webhooks-examples/api.github.com/index.json"
    return {event["name"]: event["examples"] for event in json.loads(file.read_bytes())}


class OnePull:
    def __init__(self, head, number=7, open=True):
        self._pull = Pull(number, "author", open, head, "change", "b" * 40, "main")

    def open_pulls(self, head):
        return [self._pull]

    def pull(self, number):
        return self._pull


def find(folder, name, event, api=None):
    (folder / "event.json").write_text(json.dumps(event))
    job = replace(
        WorkflowJob.from_environment(ENVIRONMENT),
        event_name=name,
        event_path=str(folder / "event.json"),
        repository=event["repository"]["full_name"],
    )
    return find_change(job, api)


@installed
@pytest.mark.parametrize("name", ["pull_request", "pull_request_review"])
def test_an_event_on_an_open_pull_request_names_its_head_but_not_its_base(tmp_path, examples, name):
    assert examples[name]
    for event in examples[name]:
        pull = event["pull_request"]
        now = OnePull("a" * 40, pull["number"], open=pull["state"] == "open")
        change = find(tmp_path, name, event, now)
        if pull["state"] == "closed":
            assert isinstance(change, Nothing)
        else:
            expected = (pull["number"], pull["head"]["sha"], "b" * 40, False)
            assert (change.pull, change.head, change.base, change.read_only) == expected


@installed
def test_a_merge_group_names_its_own_commit_and_its_pull_request(tmp_path, examples):
    event = examples["merge_group"][0]
    group, change = event["merge_group"], find(tmp_path, "merge_group", event)

    assert (change.head, change.base, change.pull) == (group["head_sha"], group["base_sha"], None)
    assert f"/pr-{change.queued}-" in group["head_ref"]


@installed
def test_only_a_pull_requests_run_leads_to_a_verdict(tmp_path, examples):
    for event in examples["workflow_run"]:
        run = event["workflow_run"]
        for run["event"], expected in (("pull_request", Change), ("push", Nothing)):
            assert type(find(tmp_path, "workflow_run", event, OnePull(run["head_sha"]))) is expected


@installed
def test_a_comment_on_an_issue_is_no_pull_requests(tmp_path, examples):
    for event in examples["issue_comment"]:
        expected = Change if "pull_request" in event["issue"] else Nothing
        assert type(find(tmp_path, "issue_comment", event, OnePull("a" * 40))) is expected


@installed
@pytest.mark.parametrize("body", [{"state": "neutral"}, {"state": "error", "contxt": "typo"}, {}])
def test_the_server_refuses_a_request_that_githubs_description_does(github, body):
    url = f"{github.url}/repos/{REPOSITORY}/statuses/{'a' * 40}"

    reply = requests.post(url, json=body, headers={"Authorization": f"token {TOKEN}"}, timeout=10)

    assert (reply.status_code, github.statuses) == (422, [])
    assert github.violations.pop().startswith("POST /repos/{owner}/{repo}/statuses/{sha}")


@pytest.mark.parametrize("name", ENVIRONMENT)
def test_a_missing_variable_is_named(name):
    with pytest.raises(CheckError, match=f"{name} is not set"):
        WorkflowJob.from_environment(ENVIRONMENT | {name: ""})

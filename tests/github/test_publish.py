import json

import pytest

from kernel_ledger.cli.publish import publish
from kernel_ledger.github.publish import MARKER
from tests.e2e.runner import commands
from tests.github.server import BOT
from tests.github.world import (
    CONTRACTS,
    GPU,
    OTHER_GPU,
    PROJECT,
    SETTINGS,
    SOFTWARE,
    WORKFLOW,
    World,
    contracts,
    edit,
    kernel,
)

BROKEN, SOUND = kernel("exp", 0.25), kernel("exp", 3e-6)
BOTH = kernel("exp", 3e-6) | kernel("tanh", 3e-6)


@pytest.mark.parametrize("github", [{}, {"prefix": "/api/v3"}], indirect=True, ids=["com", "ghes"])
def test_a_kernel_beyond_its_claim_is_refused_and_its_fix_edits_the_same_comment(world, github):
    number = world.propose(BROKEN)

    ran = world.check(number)

    status, (run,) = github.status(world.head(number)), github.check_runs
    assert (ran.code, status["state"], status["context"]) == (1, "failure", "kernel-ledger")
    assert (run["conclusion"], run["head_sha"]) == ("failure", world.head(number))
    assert [(a["path"], a["start_line"]) for a in run["annotations"]] == [(CONTRACTS, 8)]
    for text in (world.comment(number), ran.summary, run["output"]["summary"]):
        assert "out[7] = 1.25, expected 1" in text
    assert ran.outputs == "verdict=refused\n"

    first = github.comments[0][1]["id"]
    world.push("change", SOUND)

    assert (world.check(number).code, world.state(number)) == (0, "success")
    assert [comment["id"] for _, comment in github.comments] == [first]
    assert "Passed" in world.comment(number)


def test_the_first_adoption_needs_no_approval(tmp_path, github):
    world = World(tmp_path, github)
    world.found()
    world.push("main", {"README.md": "No contracts yet."})
    number = world.propose(PROJECT | {WORKFLOW: "uses: x/kernel-ledger@v1", SETTINGS: "version: 1"})

    assert (world.check(number).code, world.state(number)) == (0, "success")
    assert "2 kernels meet their claims" in world.comment(number)


def test_a_change_to_no_kernel_gets_its_status_but_no_comment(world, github):
    number = world.propose({"README.md": "Words."})

    assert (world.check(number).code, world.state(number)) == (0, "success")
    assert github.comments == []


def test_a_refusal_does_not_linger_once_the_kernel_is_changed_back(world):
    number = world.propose(BROKEN)
    world.check(number)
    world.push("change", kernel("exp", 1e-6))

    world.check(number)

    assert "no kernel changed" in world.comment(number)


def test_the_checkout_may_be_the_head_while_the_base_has_moved_on(world):
    number = world.propose(SOUND)
    world.push("main", kernel("tanh", 4e-6))
    world.git("checkout", "-q", "change")

    ran = world.publish(number, world.measure("main"))

    assert (ran.code, world.state(number)) == (0, "success")
    assert "tanh" not in world.comment(number)


@pytest.mark.parametrize("ref", ["refs/pull/1/merge", "change"])
def test_a_shallow_clone_fetches_what_it_lacks(world, ref):
    number = world.propose(BROKEN)
    for branch in ("change", "main") * 3:
        world.push(branch, {f"{branch}.txt": world.git("rev-parse", branch)})
    world.merge(number)
    if ref == "change":
        world.git("checkout", "-q", "change")
    results = world.measure("main")
    world.clone(ref)

    assert (world.publish(number, results).code, world.state(number)) == (1, "failure")


def test_someone_elses_comment_with_our_marker_is_left_alone(world, github):
    number = world.propose(BROKEN)
    others = [github.comment(number, name, f"{MARKER}\nMine") for name in ("someone", "other[bot]")]

    world.check(number)

    assert [comment["body"] for comment in others] == [f"{MARKER}\nMine"] * 2
    assert "Refused" in world.comment(number)


@pytest.mark.parametrize("github", [{"login": "gate[bot]"}, {"login": "a-person"}], indirect=True)
def test_another_token_finds_its_own_comment_again(world, github):
    number = world.propose(BROKEN)

    world.check(number), world.check(number)

    assert sum(r.path.endswith("/comments") for r in github.writes) == 1


def test_of_two_comments_that_were_posted_at_once_the_older_stays(world, github):
    number = world.propose(BROKEN)
    older, _ = (github.comment(number, BOT, f"{MARKER}\nOld") for _ in range(2))

    world.check(number)

    assert [comment for _, comment in github.comments] == [older]
    assert "Refused" in older["body"]


def test_a_run_for_an_outdated_head_leaves_the_comment_alone(world, github):
    number = world.propose(BROKEN)
    merged, results = world.merge(number), world.measure()
    event = {"pull_request": github.pull(number)}
    world.push("change", SOUND)
    world.check(number)
    world.git("checkout", "-q", merged)

    world.job(publish, "pull_request", event, [results])

    assert github.status(event["pull_request"]["head"]["sha"])["state"] == "failure"
    assert world.state(number) == "success"
    assert "Passed" in world.comment(number)


def test_report_only_comments_but_neither_gates_nor_fails(world, github):
    number = world.propose(BROKEN)
    world.merge(number)

    ran = world.publish(number, world.measure(), report_only=True)

    assert (ran.code, github.statuses, github.check_runs) == (0, [], [])
    assert "Refused" in world.comment(number)
    assert commands(ran.log) == ["warning"]


def test_a_push_sets_no_status_since_it_could_pass_a_loosening(world, github):
    world.propose(contracts(exp=1e-2))

    ran = world.job(publish, "push", {}, [world.measure(None)])

    assert (ran.code, github.requests) == (0, [])
    assert "2 kernels meet their claims" in ran.summary


def test_a_fork_is_told_by_its_own_run_and_gated_by_the_publishing_workflow(world, github):
    number = world.propose(BROKEN, owner="stranger")

    ran = world.check(number)

    assert (ran.code, github.writes) == (1, [])
    assert "Refused" in ran.summary
    assert f"::error file={CONTRACTS},line=8," in ran.log

    world.clone()
    assert world.republish(number, event="pull_request").code == 1
    assert world.state(number) == "failure"
    assert "Refused" in world.comment(number)
    assert any(request.query.get("head") == "stranger:change" for request in github.requests)


def test_a_run_whose_commit_heads_no_pull_request_publishes_nothing(world, github):
    number = world.propose(SOUND, owner="stranger")
    world.check(number)
    measured = world.head(number)
    world.push("change", BROKEN)

    ran = world.republish(number, event="pull_request", head_sha=measured)

    assert (ran.code, github.writes) == (0, [])


def test_a_missing_shard_is_an_error_until_it_arrives(world):
    number = world.propose(BOTH)
    world.merge(number)
    first, second = (world.measure(shard=shard) for shard in ("1/2", "2/2"))

    assert (world.publish(number, first).code, world.state(number)) == (2, "error")
    assert "shard 2/2 sent no results" in world.comment(number)
    assert (world.publish(number, first, second).code, world.state(number)) == (0, "success")


def test_a_fleet_has_one_verdict_and_every_device_in_the_ledger_is_required(world):
    world.seed(OTHER_GPU)
    number = world.propose(SOUND)
    world.merge(number)
    here = world.measure()

    assert world.publish(number, here).code == 2
    assert f"required device {OTHER_GPU.slug}" in world.comment(number)
    assert world.publish(number, here, world.measure(device=OTHER_GPU)).code == 0
    assert world.publish(number, here, world.measure(device=OTHER_GPU, exp=0.5)).code == 1
    assert f"### `exp` on `{OTHER_GPU.slug}`" in world.comment(number)


def test_a_lost_gpu_does_not_pass_as_one(world):
    number = world.propose(SOUND)
    world.merge(number)
    software = world.measure(device=SOFTWARE)

    assert (world.publish(number, software).code, world.state(number)) == (2, "error")
    assert "software adapter" in world.comment(number)
    assert world.publish(number, software, allow_software=True).code == 2
    assert f"required device {GPU.slug}" in world.comment(number)


def test_a_lost_runner_ends_in_an_error_status(world, github):
    number = world.propose(SOUND)
    world.merge(number)

    assert (world.publish(number).code, world.state(number)) == (2, "error")
    assert "no results arrived" in github.status(world.head(number))["description"]


def _each_record(**fields):
    return lambda data: [record.update(fields) for record in data["records"]]


@pytest.mark.parametrize(
    ("change", "state"),
    [
        (lambda data: data.update(verdict="pass"), "failure"),
        (_each_record(result="pass"), "failure"),
        (_each_record(result="waived"), "failure"),
        (_each_record(result="pass", bound=1.0), "failure"),
        (_each_record(result="pass", measured=-1.0), "failure"),
        (_each_record(result="pass", measured=None), "failure"),
        (_each_record(revision="0" * 32), "error"),
        (lambda data: data.update(records=[]), "error"),
        (lambda d: d.update(records=[r for r in d["records"] if r["result"] == "pass"]), "error"),
        (lambda data: data.update(head="0" * 40), "error"),
        (lambda data: data.update(head="--help"), "error"),
        (lambda data: data.update(version=2), "error"),
        (lambda data: data.clear(), "error"),
    ],
)
def test_an_edited_result_file_does_not_pass(world, change, state):
    number = world.propose(BROKEN)
    world.merge(number)
    edit(results := world.measure(), change)

    assert world.publish(number, results).code != 0
    assert world.state(number) == state


def test_a_loosening_that_a_result_file_leaves_out_is_found_in_git(world):
    number = world.propose(contracts(exp=1e-2))
    world.merge(number)
    edit(results := world.measure(), lambda data: data.update(verdict="pass", loosenings=[]))

    world.publish(number, results)

    assert world.state(number) == "pending"


def test_results_of_an_earlier_commit_are_an_error(world):
    number = world.propose(SOUND)
    world.merge(number)
    earlier = world.measure()
    world.push("change", BROKEN)
    world.merge(number)

    assert (world.publish(number, earlier).code, world.state(number)) == (2, "error")
    assert "another revision" in world.comment(number)


def test_a_merge_commit_with_a_tree_of_the_authors_choice_is_an_error(world):
    number = world.propose(BROKEN, owner="stranger")
    parents = ("-p", "main", "-p", "change")
    made_up = world.git("commit-tree", "main^{tree}", *parents, "-m", "Merge")
    world.git("checkout", "-q", made_up)
    results = world.measure()
    assert json.loads(results.read_text())["verdict"] == "pass"

    assert (world.republish(number, results).code, world.state(number)) == (2, "error")


def test_results_against_another_base_branch_do_not_outlive_a_change_of_base(world, github):
    world.push("stack", contracts(exp=1e-2))
    world.git("branch", "change", "stack")
    number = world.propose(kernel("tanh", 3e-6), base="stack")
    assert (world.check(number).code, world.state(number)) == (0, "success")

    github.move(number, "main")

    assert (world.republish(number, event="pull_request").code, world.state(number)) == (2, "error")
    assert "its merge into main" in world.comment(number)


def test_a_bad_contract_is_an_error_at_its_line(world, github):
    number = world.propose(
        {CONTRACTS: contracts()[CONTRACTS].replace("max_absolute", "max_abs", 1)}
    )

    assert (world.check(number).code, world.state(number)) == (2, "error")
    (note,) = github.check_runs[0]["annotations"]
    assert (note["path"], note["start_line"]) == (CONTRACTS, 8)
    assert "max_absolute" in note["message"]


def test_a_bug_in_publishing_does_not_leave_an_earlier_success(world, monkeypatch):
    number = world.propose(SOUND)
    world.check(number)
    monkeypatch.setattr("kernel_ledger.github.publish.judge_results", None)

    with pytest.raises(TypeError):
        world.republish(number)

    assert world.state(number) == "error"


def test_an_event_of_the_wrong_kind_is_named(world, github):
    ran = world.job(publish, "pull_request", {"ref": "refs/heads/main"})

    assert (ran.code, github.requests) == (2, [])
    assert "is no pull_request event (pull_request Field required)" in ran.log

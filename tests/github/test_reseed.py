import json

import pytest

from kernel_ledger.github.reseed import BRANCH, ISSUE_MARKER
from tests.github.world import GPU, OTHER_GPU, SOFTWARE, kernel

UPGRADED = GPU.model_copy(update={"driver": "590.2"})
LEDGER = f"contracts/ledger/{GPU.slug}"


def reseed(world, device=GPU, **errors):
    world.git("checkout", "-q", "main")
    results = world.measure(None, device, **errors)
    world.store(world.github.tip("main"), results, event="schedule")
    world.clone()
    return world.reseed(results)


def proposed(world):
    """The files that the ledger's branch changes."""
    return world.git("-C", world.origin, "diff", "--name-only", "main", BRANCH).split()


def merge_the_ledger(world):
    world.git("pull", "-q", "--ff-only", "origin", BRANCH)
    world.git("push", "-q", "origin", "main")
    world.github.pulls[1]["state"] = "closed"


def test_with_no_change_there_is_no_pull_request(world, github):
    assert (reseed(world).code, github.writes) == (0, [])
    assert BRANCH not in world.git("ls-remote", "origin")


def test_one_pull_request_follows_the_ledgers_changes_and_passes(world, github):
    world.push("main", kernel("exp", 3e-6))

    assert reseed(world).code == 0
    assert proposed(world) == [f"{LEDGER}/exp.json"]
    assert world.state(1) == "success"
    assert "| 1e-6 (stale) | 3e-6 | 30% |" in github.pulls[1]["body"]
    assert world.git("-C", world.checkout, "status", "--porcelain") == ""

    world.push("main", kernel("tanh", 3e-6))

    assert reseed(world).code == 0
    assert list(github.pulls) == [1]
    assert proposed(world) == [f"{LEDGER}/exp.json", f"{LEDGER}/tanh.json"]
    assert world.state(1) == "success"


def test_the_same_changes_again_leave_the_branch_as_it_is(world, monkeypatch):
    world.push("main", kernel("exp", 3e-6))
    reseed(world)
    head = world.head(1)
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2030-01-01T00:00:00Z")

    reseed(world)

    assert world.head(1) == head


def test_the_pull_request_closes_when_nothing_is_left_to_change(world, github):
    world.push("main", kernel("exp", 3e-6))
    reseed(world)
    world.push("main", kernel("exp", 1e-6))

    reseed(world)

    assert github.pulls[1]["state"] == "closed"


def test_an_entry_with_no_contract_is_deleted(world):
    entry = (world.work / LEDGER / "exp.json").read_text()
    world.push("main", {f"{LEDGER}/gone.json": entry.replace('"exp"', '"gone"')})

    assert reseed(world).code == 0
    assert proposed(world) == [f"{LEDGER}/gone.json"]
    assert "gone" not in world.git("-C", world.origin, "ls-tree", "-r", BRANCH)


def test_a_driver_upgrade_that_breaks_a_kernel_is_tracked_until_it_passes(world, github):
    assert reseed(world, UPGRADED, exp=0.5).code == 1

    entry = json.loads(world.git("-C", world.origin, "show", f"{BRANCH}:{LEDGER}/exp.json"))
    assert {r["claim"]: r["result"] for r in entry["records"]}["max_absolute"] == "fail"
    (issue,) = github.issues.values()
    assert "`580.1` → `590.2`" in issue["body"]
    assert "out[7] = 1.5, expected 1" in issue["body"]
    assert world.state(1) == "pending"

    github.review(1, "maintainer")
    assert (world.republish(1).code, world.state(1)) == (0, "success")

    merge_the_ledger(world)
    assert reseed(world, UPGRADED, exp=0.5).code == 1
    assert (list(github.issues.values()), issue["state"]) == ([issue], "open")
    assert "`580.1` → `590.2`" in issue["body"]

    world.push("main", kernel("exp", 1e-6, "mended"))
    assert reseed(world, UPGRADED).code == 0
    assert issue["state"] == "closed"


def test_a_persons_issue_with_our_marker_is_not_the_tracking_issue(world, github):
    theirs = github.open_issue("someone", title="Mine", body=f"{ISSUE_MARKER}\nMine")

    reseed(world, exp=0.5)

    assert (theirs["body"], len(github.issues)) == (f"{ISSUE_MARKER}\nMine", 2)


@pytest.mark.parametrize("github", [{"login": "gate[bot]"}], indirect=True)
def test_with_an_apps_token_the_verdict_is_left_to_the_check(world, github):
    world.push("main", kernel("exp", 3e-6))

    assert (reseed(world).code, world.state(1)) == (0, None)

    world.git("fetch", "-q", "origin")
    world.checkout = world.work
    assert (world.check(1).code, world.state(1)) == (0, "success")


def test_a_new_device_joins_the_ledger(world):
    ran = world.reseed(world.measure(None), world.measure(None, OTHER_GPU))

    assert (ran.code, world.state(1)) == (0, "success")
    assert all(OTHER_GPU.slug in path for path in proposed(world))


@pytest.mark.parametrize(
    ("measure", "cause"),
    [
        (lambda world: [], "no results arrived"),
        (lambda world: [world.measure(None, shard="1/2", exp=0.5)], "shard 2/2 sent no results"),
        (lambda world: [world.measure(None, SOFTWARE)], "software adapter"),
        (lambda world: [world.measure(None, OTHER_GPU)], "required device"),
    ],
)
def test_an_incomplete_measurement_changes_nothing(world, github, measure, cause):
    ran = world.reseed(*measure(world))

    assert (ran.code, github.writes) == (2, [])
    assert cause in ran.log


def test_results_of_another_commit_change_nothing(world, github):
    results = world.measure(None, exp=0.5)
    world.push("main", {"README.md": "Later."})

    ran = world.reseed(results)

    assert (ran.code, github.writes) == (2, [])
    assert "another revision" in ran.log


def test_another_branch_is_never_proposed_as_the_ledgers(world, github):
    world.push("change", kernel("exp", 3e-6))

    ran = world.reseed(world.measure(None))

    assert (ran.code, github.writes) == (2, [])
    assert "reseed from main" in ran.log

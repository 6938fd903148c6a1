"""No event arrives, as when a fork's runs wait for approval. Only the clock does."""

import pytest

from kernel_ledger.cli.publish import publish
from kernel_ledger.github.status import Status
from kernel_ledger.github.stored import find_stored
from tests.github.world import SETTINGS, contracts, kernel


def approved(world, branch="change", **bounds):
    """A fork's pull request whose success rests on a review, and that review."""
    number = world.propose(contracts(**(bounds or {"exp": 1e-3})), branch, owner="stranger")
    world.check(number)
    review = world.github.review(number, "maintainer")
    world.republish(number)
    assert world.state(number) == "success"
    return number, review


WITHDRAWALS = {
    "dismissed": lambda github, number, review: review.update(state="DISMISSED"),
    "overruled": lambda github, number, _: github.review(number, "maintainer", "CHANGES_REQUESTED"),
    "no longer a maintainer": lambda github, *_: github.roles.update(maintainer="write"),
}
LOSSES = {
    "expired": lambda github: github.expire(),
    "deleted": lambda github: github.runs.clear(),
    "being measured": lambda github: github.runs[-1].update(status="in_progress"),
}


@pytest.mark.parametrize("event", ["schedule", "workflow_dispatch"])
@pytest.mark.parametrize("withdrawal", WITHDRAWALS)
def test_a_success_goes_with_its_approval(world, github, event, withdrawal):
    number, review = approved(world)
    WITHDRAWALS[withdrawal](github, number, review)
    world.clone()

    assert (world.recheck(event).code, world.state(number)) == (0, "pending")
    assert "Needs approval" in world.comment(number)


@pytest.mark.parametrize("edited", [True, False], ids=["edited", "deleted"])
def test_a_success_goes_with_its_approving_comment(world, github, edited):
    world.push("main", {SETTINGS: "self_approval: true"})
    number = world.propose(contracts(exp=1e-3))
    comment = github.comment(number, "owner", f"/kernel-ledger approve {world.head(number)}")
    world.check(number), world.recheck()
    assert world.state(number) == "success"

    if edited:
        comment["updated_at"] = "2026-02-02T00:00:00Z"
    else:
        github.comments.remove((number, comment))

    assert (world.recheck().code, world.state(number)) == (0, "pending")


def test_a_success_that_holds_is_not_written_again(world, github):
    approved(world)
    github.requests.clear()

    assert (world.recheck().code, github.writes) == (0, [])


def test_any_other_pull_request_costs_one_request(world, github):
    changes = (kernel("exp", 3e-6), kernel("exp", 0.5), contracts(exp=1e-3))
    for index, files in enumerate(changes):
        world.check(world.propose(files, f"change-{index}"))
    world.propose({"README.md": "Never checked."})
    github.requests.clear()

    assert world.recheck().code == 0
    assert [r.path.rpartition("/")[2] for r in github.requests[2:]] == ["statuses"] * 4


def test_the_status_is_found_behind_those_of_other_checks(world, github):
    number, review = approved(world)
    other = {"context": "lint", "state": "success", "description": None}
    github.statuses += [(world.head(number), other)] * 120
    review["state"] = "DISMISSED"

    assert (world.recheck().code, world.state(number)) == (0, "pending")


@pytest.mark.parametrize("loss", LOSSES)
def test_without_results_a_success_lasts_just_as_long_as_its_approval(world, github, loss):
    number, review = approved(world)
    LOSSES[loss](github)
    world.push("main", kernel("exp", 3e-6))
    world.clone()
    github.requests.clear()
    assert (world.recheck().code, github.writes) == (0, [])

    review["state"] = "DISMISSED"

    assert world.recheck().code == 0
    assert world.state(number) == ("pending" if loss == "being measured" else "error")


def test_without_results_an_approval_of_some_loosenings_is_not_enough(world, github):
    number, _ = approved(world)
    world.push("change", contracts(exp=1e-3, tanh=1e-3))
    world.check(number)
    second = github.review(number, "owner")
    world.republish(number)
    assert world.state(number) == "success"
    github.expire()

    second["state"] = "DISMISSED"

    assert (world.recheck().code, world.state(number)) == (0, "error")


@pytest.mark.parametrize("expired", [False, True])
@pytest.mark.parametrize("files", [kernel("tanh", 3e-6), contracts(tanh=1e-3)], ids=["plain", "ok"])
def test_a_success_does_not_follow_a_pull_request_to_another_base(world, github, files, expired):
    world.push("stack", kernel("exp", 0.5))
    world.git("branch", "change", "stack")
    number = world.propose(files, base="stack")
    github.review(number, "maintainer")
    world.check(number)
    assert world.state(number) == "success"
    if expired:
        github.expire()

    github.move(number, "main")

    assert (world.recheck().code, world.state(number)) == (0, "error")


@pytest.mark.parametrize(
    ("failing", "code", "state"),
    [("/statuses", 2, "success"), ("/reviews", 0, "error"), ("a bug", 2, "error")],
)
def test_one_pull_request_that_fails_does_not_stop_the_rest(
    world, github, monkeypatch, failing, code, state
):
    (first, one), (second, other) = approved(world), approved(world, "second", tanh=1e-3)
    one["state"] = other["state"] = "DISMISSED"
    broken = (f"{world.head(first)}{failing}", f"/{first}{failing}")
    github.fault = lambda index: "500" if github.requests[index].path.endswith(broken) else None
    if failing == "a bug":
        monkeypatch.setattr(
            "kernel_ledger.github.publish.find_stored",
            lambda api, history, change: change.pull != first and find_stored(api, history, change),
        )

    assert world.recheck().code == code
    assert (world.state(first), world.state(second)) == (state, "pending")


def test_report_only_reads_nothing_again(world, github):
    assert (world.recheck(report_only=True).code, github.requests) == (0, [])


def test_with_result_files_a_schedule_only_reports_on_them(world, github):
    ran = world.job(publish, "schedule", {}, [world.measure(None, exp=0.5)])

    assert (ran.code, github.requests) == (1, [])


@pytest.mark.parametrize("branch", ["main", "a(b)", "fix/🔥", "x" * 200])
def test_a_success_names_its_base_however_long_the_headline(branch):
    status = Status.of("success", f"Passed, with approval: {'k' * 200}", branch)

    assert len(status.description) <= 140
    assert status.rests_on_approval
    assert not status.passed_another_base(branch)
    assert status.passed_another_base(f"old-{branch}")

"""A pull request moves to another base, and the old one's results are published again."""

import pytest

from kernel_ledger.cli.publish import publish
from tests.github.world import contracts, kernel

ROUTES = ("a re-run", "a re-run at the head", "stored results", "the change of base")


def passed(world, number, route):
    """Check a pull request. Gives a function that publishes the same results by that route."""
    commit = world.merge(number)
    event = {"pull_request": world.github.pull(number)}
    if route == "a re-run at the head":
        world.git("checkout", "-q", commit := world.head(number))
    results = world.measure(event["pull_request"]["base"]["sha"])
    world.store(world.head(number), results)
    world.job(publish, "pull_request", event, [results])
    assert world.state(number) == "success"

    def again():
        rerun = route.startswith("a re-run")
        world.clone(commit if rerun else "main")
        if rerun:
            world.job(publish, "pull_request", event, [results])
        elif route == "stored results":
            world.republish(number, event="pull_request")
        else:
            world.publish(number, event="pull_request_target")
        return world.state(number)

    return again


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "hidden", [contracts(exp=1e-2), kernel("exp", 0.5)], ids=["loose", "wrong"]
)
def test_what_the_old_base_held_does_not_pass_into_the_new_one(world, github, route, hidden):
    world.push("stack", hidden)
    world.git("branch", "change", "stack")
    number = world.propose(kernel("tanh", 3e-6), base="stack")
    again = passed(world, number, route)

    github.move(number, "main")

    assert again() == "error"


@pytest.mark.parametrize("route", ROUTES)
def test_undoing_what_a_later_branch_tightened_is_a_loosening_there(world, github, route):
    world.push("strict", contracts(exp=5e-6))
    world.git("branch", "change", "strict")
    number = world.propose(contracts() | kernel("exp", 8e-6))
    again = passed(world, number, route)

    github.move(number, "strict")

    assert again() == "pending"
    assert "- ✋ `exp`" in world.comment(number)


@pytest.mark.parametrize("route", [route for route in ROUTES if "head" not in route])
@pytest.mark.parametrize(
    "ahead", [contracts(exp=5e-6), kernel("exp", 2e-6)], ids=["bound", "clash"]
)
def test_figures_do_not_hold_on_a_later_branch_that_changed_the_kernel(world, github, route, ahead):
    world.push("later", ahead)
    number = world.propose(kernel("exp", 8e-6))
    again = passed(world, number, route)

    github.move(number, "later")

    assert again() == "error"


@pytest.mark.parametrize("route", ROUTES)
def test_figures_hold_when_the_branch_below_is_merged(world, github, route):
    world.push("stack", kernel("exp", 3e-6))
    world.git("branch", "change", "stack")
    number = world.propose(kernel("tanh", 3e-6), base="stack")
    again = passed(world, number, route)
    world.git("checkout", "-q", "main")
    world.git("merge", "-q", "--no-ff", "-m", "Merge", "stack")
    world.push("main", {})

    github.move(number, "main")

    assert again() == "success"
    assert github.status(world.head(number))["description"].endswith("(into main)")


def test_a_closed_pull_requests_job_does_not_pass_its_commit_for_another(world, github):
    world.push("stack", contracts(exp=1e-2))
    world.git("branch", "change", "stack")
    first = world.propose(kernel("tanh", 3e-6), base="stack")
    again = passed(world, first, "a re-run")
    github.pulls[first]["state"] = "closed"
    world.checkout = world.work
    world.check(github.open_pull("change"))

    assert again() == "pending"


@pytest.mark.parametrize(("owner", "state"), [("acme", "error"), ("stranger", None)])
def test_the_events_base_is_not_believed_when_github_does_not_answer(world, github, owner, state):
    number = world.propose(kernel("exp", 3e-6), owner=owner)
    github.fault = lambda index: "500" if "/pulls/" in github.requests[index].path else None

    assert (world.check(number).code, world.state(number)) == (2, state)

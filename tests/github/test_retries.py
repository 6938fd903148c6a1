"""GitHub fails, in each way and at each request in turn."""

import re

import pytest

from kernel_ledger.github.retries import ATTEMPTS, PATIENCE_SECONDS
from tests.github.server import FAULTS, PERMISSIONS
from tests.github.world import contracts, kernel

CAUSES = {
    "403": r"403 .*the job needs the permission",
    "403 spent for the hour": r"403 .*rate limit that ends in \d{4} s",
    "dropped reply": r"no whole reply came",
    "half a reply": r"no whole reply came",
}
LASTING = ("403", "403 spent for the hour")  # no retry follows these


def at_each_request(github, fault, repeats, run):
    """Gives the request that failed and the run. It fails `repeats` times, then works again."""
    github.requests.clear()
    run()
    for first in range(len(github.requests)):
        github.requests.clear()
        hit = []

        def strike(number, first=first, hit=hit):
            request = github.requests[number]
            if number == first or (0 < len(hit) < repeats and request == hit[0]):
                hit.append(request)
                return fault
            return None

        github.fault = strike
        ran = run()
        yield hit[0], ran


def names_its_cause(ran, fault):
    return re.search(f"could not .*{CAUSES.get(fault, fault[:3])}", ran.log)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_lasts_never_leaves_a_dismissed_approval_as_a_success(world, github, fault):
    number = world.propose(contracts(exp=1e-3))
    review = github.review(number, "maintainer")
    world.check(number)
    (success,) = github.statuses
    review["state"] = "DISMISSED"
    github.review(number, "colleague")

    def run():
        github.statuses[:], github.comments[:] = [success], []
        return world.republish(number)

    for request, ran in at_each_request(github, fault, ATTEMPTS, run):
        assert len(github.comments) <= 1
        assert "success" not in [status["state"] for _, status in github.statuses[1:]]
        if ran.code:
            assert ran.code == 2
            assert names_its_cause(ran, fault), (request, ran.log)
            assert world.state(number) != "success" or "/statuses/" in request.path
        else:
            assert (world.state(number), len(github.comments)) == ("pending", 1), request


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if fault not in LASTING])
def test_a_fault_that_passes_changes_nothing(world, github, fault):
    number = world.propose(kernel("exp", 0.25))
    world.merge(number)
    results = world.measure()

    def run():
        github.statuses[:], github.comments[:] = [], []
        return world.publish(number, results)

    for request, ran in at_each_request(github, fault, 1, run):
        assert (ran.code, world.state(number)) == (1, "failure"), (request, ran.log)
        assert "Refused" in world.comment(number)
        assert sum(r.path.endswith("/comments") for r in github.writes) <= 1 + (fault[0] in "45")


@pytest.mark.parametrize("fault", ["500", "403", "429", "dropped reply"])
def test_a_fault_during_a_reseed_doubles_neither_the_pull_request_nor_the_issue(
    world, github, fault
):
    results = world.measure(None, exp=0.5)

    def run():
        github.statuses[:], github.comments[:], github.pulls, github.issues = [], [], {}, {}
        return world.reseed(results)

    for request, ran in at_each_request(github, fault, 1, run):
        counts = [len(some) for some in (github.pulls, github.issues, github.comments)]
        assert "success" not in [status["state"] for _, status in github.statuses]
        if ran.code == 1:
            assert counts == [1, 1, 1], request
        else:
            assert (fault, ran.code, max(counts) <= 1) == ("403", 2, True), (request, ran.log)
            assert names_its_cause(ran, fault)


def test_a_rate_limit_is_waited_out_as_long_as_github_asks_but_not_for_ever(world, github, waits):
    number = world.propose(kernel("exp", 3e-6))
    github.fault = lambda index: "429" if index == 0 else None
    assert (world.check(number).code, waits) == (0, [2])

    waits.clear()
    github.fault = lambda _: "403 rate limit"
    assert world.check(number).code == 2
    assert 60 <= sum(waits) <= PATIENCE_SECONDS


@pytest.mark.parametrize("missing", ["statuses", "checks", "pull-requests"])
def test_a_missing_permission_is_named_and_holds_back_nothing_else(world, github, missing):
    number = world.propose(kernel("exp", 0.25))
    github.granted = PERMISSIONS - {missing}

    ran = world.check(number)

    assert ran.code == 2
    assert f"needs the permission `{missing}: write`" in ran.log
    assert len(github.statuses + github.check_runs + github.comments) == 2
    assert "Refused" in ran.summary

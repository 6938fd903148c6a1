import pytest

from tests.github.world import contracts, edit, kernel


@pytest.fixture
def number(world):
    number = world.propose(contracts(exp=1e-3))
    world.github.review(number, "maintainer")
    world.merge(number)
    return number


def test_every_shard_of_the_newest_run_with_results_is_taken(world, number):
    head = world.head(number)
    world.store(head, world.measure(exp=0.5))
    run = world.store(head, world.measure(shard="1/2"), world.measure(shard="2/2"))
    world.store(head)

    world.republish(number)

    assert world.state(number) == "success"
    assert world.github.status(head)["target_url"] == run["html_url"]


def test_stored_results_stand_while_the_base_moves_on(world, number):
    world.store(world.head(number), world.measure())
    world.push("main", kernel("tanh", 3e-6))
    world.clone()

    assert (world.republish(number).code, world.state(number)) == (0, "success")


def test_expired_results_ask_for_a_rerun(world, github, number):
    world.store(world.head(number), world.measure())
    github.expire()

    assert (world.republish(number).code, world.state(number)) == (2, "error")
    assert "have expired; run" in world.comment(number)


def test_results_from_a_workflow_that_needs_no_approval_are_ignored(world):
    other = ".github/workflows/lint.yml"
    number = world.propose(kernel("exp", 0.5) | {other: "run: ./upload-anything"}, owner="stranger")
    world.check(number)
    world.store(world.head(number), world.measure(exp=1e-9), workflow=other)

    assert (world.republish(number).code, world.state(number)) == (1, "failure")


def test_a_review_while_a_run_measures_leaves_the_verdict_to_that_run(world, github, number):
    run = world.store(world.head(number), world.measure(), status="in_progress")

    assert (world.republish(number).code, world.state(number)) == (0, "pending")
    assert github.comments == []

    world.republish(number, event="pull_request", id=run["id"])
    assert world.state(number) == "success"


def test_a_review_before_the_check_was_let_run_raises_no_alarm(world, github, number):
    world.store(world.head(number), conclusion="action_required")

    assert (world.republish(number).code, world.state(number)) == (0, "pending")
    assert github.comments == []


def test_a_relay_that_is_held_up_does_not_hide_the_checks_results(world, number):
    world.store(world.head(number), world.measure())
    world.store(world.head(number), conclusion="action_required")

    assert (world.republish(number).code, world.state(number)) == (0, "success")


def test_a_damaged_artifact_is_named(world, github, number):
    run = world.store(world.head(number))
    github.run(run["head_sha"], run["path"], {"kernel-ledger-results-3": b"PK and no more"})

    assert (world.republish(number).code, world.state(number)) == (2, "error")
    assert "`kernel-ledger-results-3`: is not a zip file" in world.comment(number)


def test_stored_results_are_judged_again(world, number):
    results = world.measure(exp=0.5)
    edit(results, lambda data: [record.update(result="pass") for record in data["records"]])
    world.store(world.head(number), results)

    assert (world.republish(number).code, world.state(number)) == (1, "failure")

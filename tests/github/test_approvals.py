import pytest

from kernel_ledger.cli.publish import publish
from tests.github.world import CONTRACTS, SETTINGS, WORKFLOW, contracts, kernel

LOOSER = contracts(exp=1e-3)


@pytest.fixture
def number(world):
    """A pull request that waits for approval."""
    number = world.propose(LOOSER)
    assert (world.check(number).code, world.state(number)) == (0, "pending")
    return number


def state_after_republishing(world, number):
    world.republish(number)
    return world.state(number)


def state_after_pushing(world, number, files):
    world.push("change", files)
    world.check(number)
    return world.state(number)


def test_an_approval_outlives_a_fix_but_not_a_further_loosening(world, github, number):
    assert github.check_runs[-1]["conclusion"] == "action_required"
    reviewed = github.review(number, "maintainer")["commit_id"]

    assert state_after_republishing(world, number) == "success"
    assert f"approved by `maintainer` at `{reviewed[:7]}`" in world.comment(number)
    assert state_after_pushing(world, number, kernel("exp", 5e-4)) == "success"
    assert state_after_pushing(world, number, contracts(exp=6e-4)) == "success"
    assert state_after_pushing(world, number, contracts(exp=1e-2)) == "pending"
    assert f"it was for {reviewed[:7]}, before this loosening" in world.comment(number)

    github.review(number, "maintainer")
    assert state_after_republishing(world, number) == "success"


def test_only_the_loosening_that_came_after_the_review_is_awaited(world, github, number):
    github.review(number, "maintainer")

    assert state_after_pushing(world, number, contracts(exp=1e-3, tanh=1e-3)) == "pending"
    assert "- ✋ `tanh`" in world.comment(number)
    assert "- ✅ `exp`" in world.comment(number)


def test_an_approval_never_passes_a_kernel_that_misses_its_claim(world, github, number):
    github.review(number, "owner")

    assert state_after_pushing(world, number, kernel("exp", 0.5)) == "failure"


@pytest.mark.parametrize(
    ("login", "reason"),
    [
        ("contributor", "they wrote this pull request"),
        ("colleague", "they are not a maintainer"),
        ("passer-by", "they are not a maintainer"),
    ],
)
def test_an_approval_that_does_not_count_is_explained(world, github, number, login, reason):
    github.roles["contributor"] = "admin"
    github.review(number, login)

    assert state_after_republishing(world, number) == "pending"
    assert f"`{login}` does not count: {reason}" in world.comment(number)


@pytest.mark.parametrize(
    ("later", "state"), [("COMMENTED", "success"), ("CHANGES_REQUESTED", "pending")]
)
def test_a_persons_latest_review_counts_unless_it_only_comments(
    world, github, number, later, state
):
    for _ in range(120):
        github.review(number, "colleague", "COMMENTED")
    github.review(number, "maintainer")
    github.review(number, "maintainer", later)

    assert state_after_republishing(world, number) == state


def test_a_dismissal_takes_the_success_back(world, github, number):
    review = github.review(number, "maintainer")
    assert state_after_republishing(world, number) == "success"

    review["state"] = "DISMISSED"

    assert state_after_republishing(world, number) == "pending"


def test_a_review_event_may_be_handed_the_result_files(world, github, number):
    github.review(number, "maintainer")

    ran = world.publish(number, world.measure(), event="pull_request_review")

    assert (ran.code, world.state(number)) == (0, "success")


@pytest.mark.parametrize("setting", ["approvers: [Colleague]", "approver_roles: [write]"])
def test_the_bases_settings_may_name_approvers_and_the_pull_requests_may_not(
    world, github, setting
):
    number = world.propose(LOOSER | {SETTINGS: setting})
    github.review(number, "colleague")
    world.check(number)
    assert world.state(number) == "pending"

    world.push("main", {SETTINGS: setting})
    world.check(number)
    assert world.state(number) == "success"


def test_a_rebase_keeps_the_approval_even_in_a_shallow_clone(world, github, number):
    github.review(number, "maintainer")
    world.push("main", contracts(tanh=1e-2))
    world.git("rebase", "-q", "main", "change")
    world.push("change", {})
    world.merge(number)
    results = world.measure()
    world.clone(f"refs/pull/{number}/merge")

    world.publish(number, results)

    assert world.state(number) == "success"


def test_a_review_of_a_commit_that_is_gone_asks_for_another(world, github, number):
    github.review(number, "maintainer")["commit_id"] = "a" * 40

    assert state_after_republishing(world, number) == "pending"
    assert "approve again" in world.comment(number)


def test_repairing_a_contract_that_is_broken_on_the_base_needs_approval(world, github):
    world.push("main", {CONTRACTS: "kernels: [unclosed"})
    number = world.propose(contracts())

    assert (world.check(number).code, world.state(number)) == (0, "pending")
    assert "unreadable on the base" in world.comment(number)
    github.review(number, "maintainer")
    assert state_after_republishing(world, number) == "success"


def test_a_forks_edit_of_the_workflow_needs_approval(world, github):
    number = world.propose({WORKFLOW: "run: echo forged figures"}, owner="stranger")
    assert world.check(number).code == 0
    assert state_after_republishing(world, number) == "pending"

    github.review(number, "maintainer")
    world.republish(number, head_repository={"full_name": "acme/kernels"})

    assert world.state(number) == "success"


def say(world, number, login, text, **fields):
    world.github.comment(number, login, text).update(fields)
    world.job(publish, "issue_comment", {"issue": {"number": number, "pull_request": {}}})
    return world.state(number)


def test_a_sole_maintainer_approves_by_comment_where_the_settings_allow_it(world):
    number = world.propose(LOOSER, author="owner")
    world.check(number)
    command = f"/kernel-ledger approve {world.head(number)}"
    assert say(world, number, "owner", command) == "pending"

    world.push("main", {SETTINGS: "self_approval: true"})
    world.check(number)

    assert world.state(number) == "success"
    assert state_after_pushing(world, number, contracts(exp=1e-2)) == "pending"
    command = f"/kernel-ledger approve {world.head(number)}"
    assert command in world.comment(number)
    assert say(world, number, "colleague", command) == "pending"
    assert say(world, number, "owner", f"Don't say {command}") == "pending"
    assert say(world, number, "owner", command, updated_at="2026-02-02T00:00:00Z") == "pending"
    assert say(world, number, "maintainer", command[:-30]) == "pending"
    assert say(world, number, "owner", f"{command[:-30]}\r\nThanks") == "success"


def enqueue(world, base, *numbers):
    head = base
    for number in numbers:
        head = world.merge(number, head, f"Merge pull request #{number} from acme/branch")
    group = {
        "head_sha": head,
        "head_ref": f"refs/heads/gh-readonly-queue/main/pr-{numbers[-1]}-{base}",
        "base_sha": base,
        "base_ref": "refs/heads/main",
    }
    results = world.measure(base)
    world.clone(head)
    world.job(publish, "merge_group", {"merge_group": group}, [results])
    return world.github.status(head)["state"]


def test_a_merge_group_gets_its_own_status_and_inherits_every_approval(world, github, number):
    second = world.propose(contracts(tanh=1e-3), "second")
    base = github.tip("main")
    github.review(second, "owner")
    assert enqueue(world, base, number, second) == "pending"

    github.review(number, "maintainer")

    assert enqueue(world, base, number, second) == "success"
    assert github.bodies(second) == []


def test_a_merge_group_whose_parts_pass_apart_but_not_together_is_refused(world, github):
    tighter = world.propose(contracts(exp=2e-6))
    rougher = world.propose(kernel("exp", 8e-6), "second")
    assert [world.check(number).code for number in (tighter, rougher)] == [0, 0]

    assert enqueue(world, github.tip("main"), tighter, rougher) == "failure"

"""Which trees a change's result files speak of. What they say of that is checked against git."""

from __future__ import annotations

from collections.abc import Sequence

from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import GitTree
from kernel_ledger.github.events import Change
from kernel_ledger.github.history import History
from kernel_ledger.ledger.plan import Plan, plan
from kernel_ledger.ledger.records import Results
from kernel_ledger.ledger.store import FOLDER


def plan_change(
    history: History, change: Change, files: Sequence[Results]
) -> tuple[Plan, list[Results]]:
    """The change's plan, and the results that bear on it."""
    head = history.need(change.head)
    named = {results.head for results in files if results.head}
    if len(named) > 1:
        raise _stale("the result files were measured at different commits")
    measured = named.pop() if named else head
    if measured == head:
        return _from_the_fork_point(history, change), list(files)
    merged_into = _merged_into(history, change, measured)
    if not merged_into and measured != reseeded_from(history, change):
        raise _stale(
            f"the results are for another revision: they were measured at {measured[:7]}, which is "
            f"not {head[:7]} or its merge into {change.base_branch or 'the base'}"
        )
    if not _is_current(history, change, merged_into or measured):
        # A new base branch may descend from the old one. Figures hold where a revision is the same.
        planned = _on_the_tip(history, change)
    elif merged_into:
        return _between(history, merged_into, measured), list(files)
    else:
        planned = _between(history, measured, head)
    return planned, [_only(results, set(planned.kernels)) for results in files]


def plan_unmeasured(history: History, change: Change) -> Plan:
    """The change's plan where no result file says what was measured."""
    base = history.need(change.base)
    merged = history.merge(base, history.need(change.head))
    return _between(history, base, merged) if merged else _from_the_fork_point(history, change)


def reseeded_from(history: History, change: Change) -> str | None:
    """If the head only edits the ledger of a commit on the base branch, that commit."""
    parents = history.parents(change.head)
    if len(parents) != 1 or not history.has(parents[0]):
        return None
    only_ledger = all(p.startswith(f"{FOLDER}/") for p in history.changed(parents[0], change.head))
    return parents[0] if only_ledger and _on_base(history, change, parents[0]) else None


def _between(history: History, base: str, head: str) -> Plan:
    return plan(GitTree(history.git, head), GitTree(history.git, base))


def _from_the_fork_point(history: History, change: Change) -> Plan:
    fork_point = history.merge_base(history.need(change.base), change.head)
    return _between(history, fork_point, change.head)


def _on_the_tip(history: History, change: Change) -> Plan:
    tip = (change.base_branch and history.tip(change.base_branch)) or change.base
    if merged := history.merge(tip, change.head):
        return _between(history, tip, merged)
    raise _stale(
        f"the results are for an older base, and {change.head[:7]} conflicts with this one"
    )


def _is_current(history: History, change: Change, base: str) -> bool:
    """Whether a base holds the commit that GitHub noted at the last push or change of base."""
    return base == change.base or history.merge_base(change.base, base) == change.base


def _merged_into(history: History, change: Change, commit: str) -> str | None:
    """If a commit is the head, merged into a commit of the base branch: that commit."""
    parents = history.parents(commit) if history.has(commit) else []
    if parents[1:] != [change.head]:
        return None
    base = history.need(parents[0])
    if not _on_base(history, change, base):
        return None
    if commit == history.git.find("HEAD"):
        return base  # GitHub made it, if perhaps long ago, and its way of merging need not be ours
    # Anyone can push a commit with these parents, and with a tree of their choice.
    merged = history.merge(base, change.head)
    return base if merged and history.tree(merged) == history.tree(commit) else None


def _on_base(history: History, change: Change, commit: str) -> bool:
    # The base that GitHub names may be older than the commit that it merged the pull request into.
    known = history.need(change.base)
    if commit == known or history.git.attempt("merge-base", "--is-ancestor", commit, known) == "":
        return True
    tip = change.base_branch and history.tip(change.base_branch)
    return history.is_ancestor(commit, tip or known)


def _only(results: Results, kernels: set[str]) -> Results:
    """What a check of these kernels alone would have found."""
    return results.model_copy(
        update={
            "records": tuple(record for record in results.records if record.kernel in kernels),
            "errors": tuple(e for e in results.errors if not e.kernel or e.kernel in kernels),
            "warnings": tuple(w for w in results.warnings if w.kernel in kernels),
        }
    )


def _stale(cause: str) -> CheckError:
    # A job that is run again checks out the commit that it had the first time.
    remedy = "push a commit, or close and reopen the pull request"
    return CheckError(f"{cause}; {remedy}", fault="results")

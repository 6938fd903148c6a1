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

    def between(base: str, head: str) -> Plan:
        return plan(GitTree(history.git, head), GitTree(history.git, base))

    head = history.need(change.head)
    named = {results.head for results in files if results.head}
    if len(named) > 1:
        raise _stale("the result files were measured at different commits")
    measured = named.pop() if named else head
    if measured == head:
        return between(history.merge_base(history.need(change.base), head), head), list(files)
    if base := _merged_into(history, change, measured):
        return between(base, measured), list(files)
    if measured == reseeded_from(history, change):
        planned = between(measured, head)
        return planned, [_only(results, set(planned.kernels)) for results in files]
    raise _stale(
        f"the results are for another revision: they were measured at {measured[:7]}, which is "
        f"not {head[:7]} or its merge into {change.base_branch or 'the base'}"
    )


def reseeded_from(history: History, change: Change) -> str | None:
    """If the head only edits the ledger of a commit on the base branch, that commit."""
    parents = history.parents(change.head)
    if len(parents) != 1 or not history.has(parents[0]):
        return None
    only_ledger = all(p.startswith(f"{FOLDER}/") for p in history.changed(parents[0], change.head))
    return parents[0] if only_ledger and _on_base(history, change, parents[0]) else None


def _merged_into(history: History, change: Change, commit: str) -> str | None:
    """If a commit is the head, merged into a commit of the base branch: that commit."""
    parents = history.parents(commit) if history.has(commit) else []
    if parents[1:] != [change.head]:
        return None
    base = history.need(parents[0])
    if commit == history.git.find("HEAD"):
        return base  # GitHub made it, for this very run
    # Anyone can push a commit with these parents, and with a tree of their choice.
    merged = _on_base(history, change, base) and history.merge(base, change.head)
    return base if merged and history.tree(merged) == history.tree(commit) else None


def _on_base(history: History, change: Change, commit: str) -> bool:
    # An event's base may be older than the commit that GitHub merged the pull request into.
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
    return CheckError(f"{cause}; run the check again, or push a commit", fault="results")

"""What a run says nothing about: changed code that no contract compiles, and cases left out."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from kernel_ledger.backends import BACKENDS
from kernel_ledger.backends.model import Backend
from kernel_ledger.backends.steps import step_code
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import outline
from kernel_ledger.core.tree import matches
from kernel_ledger.core.words import count, some
from kernel_ledger.ledger.plan import Plan
from kernel_ledger.ledger.records import Finding, Results, Trace
from kernel_ledger.ledger.standing import inner_projects


def uncompiled(plan: Plan, traces: Sequence[Trace], kernels: Collection[str]) -> Iterator[Finding]:
    """`kernels` are those that were to be measured. Of the others' files, less is known."""
    hasher, compilers, held = plan.head.read.hasher, dict[str, list[Contract]](), set[str]()
    for contract in map(plan.head.contracts.__getitem__, plan.kernels if plan.base else ()):
        held |= hasher.paths(contract)
        for path in changed_sources(plan, contract):
            compilers.setdefault(path, []).append(contract)
    # An entry names the files that a kernel was seen to read, before this run did.
    entries = (
        entry for entry in plan.baseline.ledger.entries.values() if entry.kernel not in kernels
    )
    held.update(*(entry.opened for entry in entries), *(trace.opened for trace in traces))

    for path in sorted(plan.changed_files):
        contracts = compilers.get(path, [])
        if contracts and _is_unopened(path, contracts, traces):
            if _wants_a_contract(plan, path):
                yield Finding(file=path, reason="it changed, and no contract compiles it")
        elif contracts:
            yield from _entries(plan, path, contracts)
            if all(contract.name in kernels for contract in contracts):
                yield from _branches(plan, path, contracts[0].code.backend, traces)
        elif path not in held and _wants_a_contract(plan, path):
            yield Finding(file=path, reason="it changed, and no contract covers it")


def changed_spans(plan: Plan, contract: Contract) -> Iterator[tuple[str, int, int]]:
    """The branches of which a measurement is to say whether it compiled them."""
    for path in changed_sources(plan, contract):
        for branch in _changed_branches(plan, path, contract.code.backend):
            yield path, branch.first, branch.last


def is_required(plan: Plan, path: str) -> bool:
    return any(matches(glob, path) for glob in plan.baseline.settings.require_contracts)


def left_out(plan: Plan, results: Results) -> Iterator[Finding]:
    for trace in (trace for trace in results.traces if trace.kernel in plan.head.contracts):
        if cases := trace.cut_short:
            what = f"{count(len(cases), 'case')} past the loop cap of {trace.device}"
            yield Finding(kernel=trace.kernel, reason=f"{what}: {some(cases, 2)}")
        if cases := tuple(case for case in trace.left_out if case not in trace.cut_short):
            what = f"{count(len(cases), 'case')} that {trace.device} can't launch"
            yield Finding(kernel=trace.kernel, reason=f"{what}: {some(cases, 2)}")
        if names := ", ".join(trace.unguarded):
            why = plan.head.contracts[trace.kernel].code.backend.unguarded
            yield Finding(kernel=trace.kernel, reason=f"no guard band for {names}: {why}")
    # One reason often holds for many kernels, such as all those on one device.
    alike: dict[str, dict[str, None]] = {}
    for trace in results.traces:
        for reason in trace.not_tried:
            alike.setdefault(reason, {})[trace.kernel] = None
    for reason, (first, *others) in alike.items():
        more = f" (so too for {some(others, 3)})" if others else ""
        yield Finding(kernel=first, reason=reason + more)
    for record in (record for record in results.records if record.result == "waived"):
        reason = f"{record.label} is missed, and waived: {record.evidence.waived}"
        yield Finding(kernel=record.kernel, reason=reason)
    launched = {record.kernel for record in results.records if record.kind.vital}
    for kernel in sorted(results.compiled.keys() - launched):
        yield Finding(kernel=kernel, reason="every case, since no device here fits its `devices`")


def changed_sources(plan: Plan, contract: Contract) -> list[str]:
    hasher = plan.head.read.hasher
    paths = dict.fromkeys(hasher.tree.real(path) or path for path in hasher.sources(contract))
    return [path for path in paths if path in plan.changed_files]


def _is_unopened(path: str, contracts: Sequence[Contract], traces: Sequence[Trace]) -> bool:
    """As a header is whose every `#include` stands in a branch that is not taken."""
    names = {contract.name for contract in contracts}
    own = [trace for trace in traces if trace.kernel in names]
    return names == {trace.kernel for trace in own} and all(path in t.unopened for t in own)


def _wants_a_contract(plan: Plan, path: str) -> bool:
    suffix, globs = posixpath.splitext(path)[1], plan.baseline.settings.require_contracts
    text, backends = plan.head.text(path), BACKENDS.values()
    if any(backend.holds_kernels(path, text) for backend in backends):
        wanted = is_required(plan, path) or not path.startswith(inner_projects(plan.head.tree))
    else:
        # Where contracts are required, any code counts, and any suffix that a glob spells out.
        is_code = any(suffix in backend.suffixes for backend in backends) and text.strip()
        wanted = any(matches(g, path) for g in globs if is_code or (suffix and g.endswith(suffix)))
    return wanted and plan.differs(path) and not _has_the_same_code(plan, path)


def _has_the_same_code(plan: Plan, path: str) -> bool:
    """Whether only comments and blank lines changed."""
    backend = next((one for one in BACKENDS.values() if path.endswith(one.suffixes)), None)
    texts = [one.text(path) for one in (plan.baseline, plan.head)]
    if backend is None or not all(texts) or "\0" in texts[0]:
        return False
    before, after = (
        [line.rstrip() for line in backend.code_of(text).split("\n") if line.strip()]
        for text in texts
    )
    return before == after


def _entries(plan: Plan, path: str, contracts: Sequence[Contract]) -> Iterator[Finding]:
    backend, tree = contracts[0].code.backend, plan.head.read.hasher.tree
    is_source = any(path in map(tree.real, contract.code.sources) for contract in contracts)
    before, after = (
        outline.entries(backend.definitions(one.text(path), is_source))
        for one in (plan.baseline, plan.head)
    )
    known = {(one.name, one.words) for one in before}
    waiting = [one for one in after if (one.name, one.words) not in known]
    # Any contract may have its reference in this file.
    users = [
        one for one in plan.head.contracts.values() if waiting and _has_a_function_in(one, path)
    ]
    for contract in (*contracts, *users):
        for places in dict.fromkeys(step.sources for step in contract.steps if waiting):
            # Another step's file may have an entry point of the same name.
            own = replace(contract, code=step_code(contract.code, places))
            compiles = contract in contracts and path in changed_sources(plan, own)
            launched = [s.entry for s in contract.steps if compiles and s.sources == places]
            reached = backend.reached(tree, own.code, launched, contract.fingerprint.functions)
            waiting = [one for one in waiting if not reached(path, one.name)]
    for one in waiting:
        reason = f"the entry point {one.name} changed, and no contract launches it"
        yield Finding(file=path, line=one.line, reason=reason)


def _has_a_function_in(contract: Contract, path: str) -> bool:
    return any(function.path == path for function in contract.fingerprint.functions)


def _branches(
    plan: Plan, path: str, backend: Backend, traces: Sequence[Trace]
) -> Iterator[Finding]:
    taken = {line for trace in traces for file, line in trace.branches if file == path}
    for branch in _changed_branches(plan, path, backend):
        if branch.first not in taken:
            reason = f"the branch `{branch.conditions[-1]}` changed, and no contract compiles it"
            yield Finding(file=path, line=branch.first - 1, reason=reason)


def _changed_branches(plan: Plan, path: str, backend: Backend) -> list[outline.Branch]:
    before, after = (backend.branches(one.text(path)) for one in (plan.baseline, plan.head))
    known = set(before)
    return [branch for branch in after if branch not in known]

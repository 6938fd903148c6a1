"""Which edits to a contract are not provably as strict as what stood before.

Each field of a contract has a rule here. One that has none is loosened by any edit.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from kernel_ledger.backends.steps import step_code
from kernel_ledger.contracts.comparison import Comparison
from kernel_ledger.contracts.launch import Step
from kernel_ledger.contracts.model import Contract, Inputs
from kernel_ledger.contracts.reading import Contracts
from kernel_ledger.contracts.resolve_launch import passed_tensors
from kernel_ledger.contracts.switches import switches_differ
from kernel_ledger.core import ranges
from kernel_ledger.core.conditions import implies
from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.fingerprint import Deferred
from kernel_ledger.core.includes import Function
from kernel_ledger.core.words import some
from kernel_ledger.ops.model import Helper, Op, Values

_MACRO = re.compile(r"#\s*(?:define|undef)\b")


class Edit(NamedTuple):
    """`key` is the contract's key or claim that was loosened."""

    key: str
    reason: str


@dataclass(frozen=True)
class Change:
    """One kernel's contract, before and after."""

    old: Contract
    new: Contract
    trees: Comparison

    def loosenings(self) -> list[Edit]:
        names = (field.name for field in dataclasses.fields(Contract) if field.compare)
        found = (RULES[n](self) if n in RULES else _any_edit(n, self.old, self.new) for n in names)
        return list(dict.fromkeys(edit for edits in found for edit in edits))

    def renamed(self, kernel: str) -> str:
        return self.trees.renames.get(kernel, kernel)

    def edits(self, kernel: str) -> bool:
        """Whether another kernel now runs something else, whatever it claims."""
        before, after = self.trees.before, self.trees.after
        return _launched(before, kernel) != _launched(after, self.renamed(kernel))

    def code_differs(self, was: Iterable[Helper | None], now: Iterable[Helper | None]) -> bool:
        """Whether functions changed, in themselves or in anything that they can reach."""
        before = self.trees.before.reach(_own(was), self.old.code.pythonpath)
        after = self.trees.after.reach(_own(now), self.new.code.pythonpath)
        return before.digest != after.digest


def _own(helpers: Iterable[Helper | None]) -> tuple[Function, ...]:
    """The catalogue's are the same in both trees."""
    return tuple(one for one in helpers if isinstance(one, Function))


Rule = Callable[[Change], Iterable[Edit]]
RULES: dict[str, Rule] = {}


def _rule(field: str) -> Callable[[Rule], Rule]:
    return lambda rule: RULES.setdefault(field, rule)


def _any_edit(field: str, old: object, new: object) -> Iterator[Edit]:
    if getattr(old, field) != getattr(new, field):
        yield Edit(field, f"`{field}` changed, so something else may be measured")


def _other_fields(old: object, new: object, ruled: Iterable[str]) -> Iterator[Edit]:
    assert dataclasses.is_dataclass(old)
    for name in sorted({field.name for field in dataclasses.fields(old)}.difference(ruled)):
        yield from _any_edit(name, old, new)


# What the kernel is held to


@_rule("version")
def _version(change: Change) -> Iterator[Edit]:
    if change.new.version < change.old.version:
        yield Edit("version", f"the version went back to {change.new.version}")


@_rule("op")
def _op(change: Change) -> Iterator[Edit]:
    old, new = change.old.op, change.new.op
    yield from _helper_edits(change)
    if not same_op(change):
        how = f"from {old.description} to {new.description}"
        if old.description == new.description:
            how = f"in its {', '.join(old.differences(new))}"
        yield Edit("op", f"the op changed {how}")
    elif change.code_differs([old.reference], [new.reference]):
        yield Edit("op", f"the reference code changed ({new.reference})")


def _helper_edits(change: Change) -> Iterator[Edit]:
    was, now = _helpers(change.old.op), _helpers(change.new.op)
    for (key, name), helper in now.items():
        if (key, name) in was and change.code_differs([was[key, name]], [helper]):
            yield Edit("op", f"the {key} code of {name} changed ({helper})")


def _helpers(op: Op) -> dict[tuple[str, str], Helper]:
    """The functions that its tensors name, by key and tensor."""
    return {
        (key, name): value
        for name, tensor in op.tensors.items()
        for key, value in vars(tensor).items()
        if isinstance(value, Helper)
    }


def same_op(change: Change) -> bool:
    """But for its code, and for the values that are tried, which have rules of their own."""
    old, new = (replace(one.op, reference=None, params={}) for one in (change.old, change.new))
    return old.fingerprint.digest == new.fingerprint.digest


@_rule("dtypes")
def _dtypes(change: Change) -> Iterator[Edit]:
    old, new = change.old.dtypes, change.new.dtypes
    if same_op(change) and (names := ", ".join(sorted(old.keys() ^ new.keys()))):
        yield Edit("op", f"the op changed: the kernel no longer takes the same tensors ({names})")
    for name, dtype in old.items():
        if new.get(name, dtype) != dtype:
            yield Edit("dtype", f"the dtype of {name} changed from {dtype} to {new[name]}")


@_rule("claims")
def _claims(change: Change) -> Iterator[Edit]:
    for claim in change.old.claims:
        if reason := claim.weakened(change):
            yield Edit(claim.name, reason)
    for claim in change.new.claims:
        if reason := claim.added(change):
            yield Edit(claim.name, reason)


@_rule("waive")
def _waive(change: Change) -> Iterator[Edit]:
    return waivers(change.new, change.old.waive)


def waivers(contract: Contract, earlier: Mapping[str, str]) -> Iterator[Edit]:
    for name in sorted(contract.waive.keys() - earlier.keys()):
        yield Edit("waive", f"{name} is waived: {contract.waive[name]}")


@_rule("flush_subnormals")
def _flush(change: Change) -> Iterator[Edit]:
    if change.new.flush_subnormals and not change.old.flush_subnormals:
        yield Edit("flush_subnormals", "flush_subnormals was turned on")


# What it is tried on


@_rule("inputs")
def _inputs(change: Change) -> Iterator[Edit]:
    for name, before in change.old.inputs.items():
        yield from _input(change, name, before, change.new.inputs.get(name, before))


def _input(change: Change, name: str, before: Inputs, after: Inputs) -> Iterator[Edit]:
    for key, closing in (("range", ")"), ("domain", "]")):
        if not ranges.covers(after.written[key], before.written[key]):
            was, now = (ranges.describe(one.written[key], closing) for one in (before, after))
            how = "changed" if before.is_sized or after.is_sized else "was narrowed"
            yield Edit("inputs", f"the {key} of {name} {how} from {was} to {now}")
    for key in ("encode", "decode"):
        if change.code_differs([getattr(before, key)], [getattr(after, key)]):
            yield Edit("inputs", f"the {key} code of {name} changed")
    sized = ("sized_range", "sized_domain", "indexes")  # they follow from what is written
    yield from _other_fields(before, after, ("range", "domain", "encode", "decode", *sized))


@_rule("edges")
def _edges(change: Change) -> Iterator[Edit]:
    kept = set(map(shown, change.new.edges))
    if lost := [shown(edge) for edge in change.old.edges if shown(edge) not in kept]:
        yield Edit("inputs", f"edges were removed: {some(lost)}")


@_rule("params")
def _params(change: Change) -> Iterator[Edit]:
    for name, tried in change.old.params.items():
        if lost := [str(value) for value in tried if value not in change.new.params.get(name, ())]:
            yield Edit("params", f"{name} is no longer tried at {some(lost)}")


@_rule("cases")
def _cases(change: Change) -> Iterator[Edit]:
    if lost := [shown(case) for case in change.old.cases if case not in change.new.cases]:
        yield Edit("cases", f"cases were removed: {some(lost)}")


def _condition(key: str) -> Rule:
    def rule(change: Change) -> Iterator[Edit]:
        if not implies(getattr(change.old, key), now := getattr(change.new, key)):
            yield Edit(key, f"a new `{key}`: {now}")

    return rule


RULES |= {key: _condition(key) for key in ("requires", "devices")}


# What is measured. Other code may be, while the code that ships is the old.


@_rule("code")
def _code(change: Change) -> Iterator[Edit]:
    old, new = change.old.code, change.new.code
    yield from _sources(change, old.sources, new.sources)
    yield from _other_fields(old, new, ("sources", "returns", "gradients", "options"))
    for key in vars(old.options) if old.backend == new.backend else ():
        was, now = (getattr(code.options, key) for code in (old, new))
        if not (isinstance(was, Function) and isinstance(now, Function)):
            yield from _any_edit(key, old.options, new.options)
        elif change.code_differs([was], [now]):
            yield Edit(key, f"the code of `{key}` changed ({now})")


def _sources(change: Change, old: Sequence[str], new: Sequence[str]) -> Iterator[Edit]:
    for path in old:
        if path not in new and change.trees.after.hasher.file(path) is not None:
            yield Edit("source", f"the source is now {', '.join(new)}, while {path} stays")


def _step_sources(change: Change, was: Step, now: Step) -> Iterator[Edit]:
    old, new, after = _files(change.old, was), _files(change.new, now), change.trees.after.hasher
    yield from _sources(change, old, new)
    gone = [path for path in old if path not in new]
    added = [path for path in new if path not in old]
    reordered = [path for path in old if path in new] != [path for path in new if path in old]
    for path in new if reordered else added if len(added) > len(gone) else ():
        if _MACRO.search(after.tree.text(path) or ""):
            yield Edit("source", f"{path} has a new place in `source`, and it sets macros")


@_rule("steps")
def _steps(change: Change) -> Iterator[Edit]:
    old, new = change.old.steps, change.new.steps
    before, after = [step.entry for step in old], [_entry(change, step) for step in new]
    # A step that fills scratch may come first. One that comes last could mend the kernel's result.
    if before[-1] != after[-1] or not set(before) <= set(after):
        yield Edit("entry", f"the entry changed from {', '.join(before)} to {', '.join(after)}")
    elif after.count(after[-1]) > before.count(after[-1]):
        yield Edit("steps", f"{after[-1]} is launched more often, and may mend its own result")
    # One that touches no scratch can only prepare a result, as the caller does under `zeroed`.
    for step in (step for step in new[:-1] if _entry(change, step) not in before):
        if passed_tensors([step], change.new.buffers).isdisjoint(change.new.scratch):
            yield Edit(
                "steps", f"the new step {step.entry} may do what the kernel has stopped doing"
            )
    kept = [step for step, entry in zip(new, after, strict=True) if entry in before]
    for was, now in zip(old, kept, strict=False):
        yield from _step(change, was, now)
    passed = [passed_tensors(one.steps, one.buffers) for one in (change.old, change.new)]
    for name in sorted((passed[0] - passed[1]).intersection(change.new.code.returns)):
        yield Edit("returns", f"{name} is now returned, so it has no guard bands")


def _files(contract: Contract, step: Step) -> Sequence[str]:
    return step_code(contract.code, step.sources).sources


def _entry(change: Change, step: Step) -> str:
    """A further file's `main` is not the old `main`, unless a file has moved."""
    old, last = change.old.code.sources, _files(change.new, step)[-1]
    further = step.sources and last not in old and set(old) <= set(change.new.code.sources)
    return f"{step.entry} of {last}" if further else step.entry


def _step(change: Change, old: Step, new: Step) -> Iterator[Edit]:
    yield from _step_sources(change, old, new)
    if names := [k for k in {**old.defines, **new.defines} if _define(old, k) != _define(new, k)]:
        yield Edit("defines", f"`defines` changed ({some(names)}), so other code may be measured")
    if switches_differ(old.args, new.args, change.new.params, change.new.op):
        yield Edit("args", "a constant or a test in `args` changed, so other code may be measured")
    # A launch's geometry can't hide a fault, unless it loses a case, and measuring notices that.
    yield from _other_fields(old, new, ("args", "defines", "grid", "block", "shared", "sources"))


def _define(step: Step, name: str) -> object:
    value = step.defines.get(name)
    return value, type(getattr(value, "value", None))  # 2 and 2.0 differ, as they do in C


@_rule("scratch")
def _scratch(change: Change) -> Iterable[Edit]:
    """It arrives poisoned and between guard bands, whatever its size."""
    return ()


@_rule("buffers")
def _buffers(change: Change) -> Iterator[Edit]:
    """A tensor that shares a buffer is still tried at an offset, and between poisoned gaps."""
    for name, tensors in change.old.buffers.items():
        if not any(set(tensors) <= set(later) for later in change.new.buffers.values()):
            yield Edit("buffers", f"{', '.join(tensors)} no longer share the buffer {name}")


@_rule("layouts")
def _layouts(change: Change) -> Iterator[Edit]:
    for reason in change.old.layouts.narrowings(change.new.layouts, change.old.op):
        yield Edit("layouts", reason)


@_rule("inplace")
def _inplace(change: Change) -> Iterator[Edit]:
    old, new = change.old.inplace.items(), change.new.inplace.items()
    for output, source in sorted(new - old):
        yield Edit("inplace", f"{output} now overwrites {source} (`inplace`)")
    for output, source in sorted(old - new):
        yield Edit("inplace", f"{output} is no longer tried in place of {source} (`inplace`)")


@_rule("zeroed")
def _zeroed(change: Change) -> Iterator[Edit]:
    for name in (name for name in change.new.zeroed if name not in change.old.zeroed):
        yield Edit("zeroed", f"{name} is now `zeroed` by the caller")


@_rule("depends")
def _depends(change: Change) -> Iterator[Edit]:
    for pattern in (one for one in change.old.depends if one not in change.new.depends):
        yield Edit("depends", f"{pattern} was removed from `depends`")


def _launched(contracts: Contracts, name: str) -> Deferred | None:
    one = contracts.kernels.get(name)
    return contracts.hasher.revision(replace(one, claims=(), waive={})) if one else None


def shown(values: Values) -> str:
    spelled = {k: f"{float(v):.17g}" if isinstance(v, Number) else v for k, v in values.items()}
    return ", ".join(f"{name}={value}" for name, value in sorted(spelled.items()))

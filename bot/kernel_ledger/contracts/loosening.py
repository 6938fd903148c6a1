"""Which edits to a contract are not provably as strict as what stood before."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from kernel_ledger.contracts.claims import BIT_STABLE, Claim, Guard, Numeric, Parity, Speedup
from kernel_ledger.contracts.model import Contract
from kernel_ledger.contracts.reading import Contracts
from kernel_ledger.core import intervals
from kernel_ledger.core.expressions import Expression, parse
from kernel_ledger.core.includes import Function
from kernel_ledger.ops.model import Values


@dataclass(frozen=True)
class Edit:
    """`key` is the contract's key or claim that was loosened."""

    key: str
    reason: str


@dataclass(frozen=True)
class Comparison:
    """Two trees' contracts. `renames` gives a renamed kernel's later name by its earlier one."""

    before: Contracts
    after: Contracts
    renames: Mapping[str, str]

    @classmethod
    def of(cls, before: Contracts, after: Contracts) -> Comparison:
        renames: dict[str, str] = {}
        removed = [c for name, c in before.kernels.items() if name not in after.kernels]
        added = [c for name, c in after.kernels.items() if name not in before.kernels]
        # One file and entry may serve many kernels, so those that are most alike pair up first.
        for alike in (_everything, _operands, _entries):
            waiting: dict[object, list[Contract]] = {}
            for new in (c for c in added if c.name not in renames.values()):
                for source in _source_names(new, after):
                    waiting.setdefault((source, alike(new)), []).append(new)
            for old in (c for c in removed if c.name not in renames):
                named = [waiting.get((s, alike(old)), []) for s in _source_names(old, before)]
                free = (new for some in named for new in some if new.name not in renames.values())
                if match := next(free, None):
                    renames[old.name] = match.name
        return cls(before, after, renames)

    def edits(self, old: Contract, new: Contract) -> Iterator[Edit]:
        yield from self._meaning(old, new)
        yield from self._sources(old, new)
        yield from self._inputs(old, new)
        yield from _cases(old, new)
        yield from _allowances(old, new)
        for claim in old.claims:
            if reason := self._weakened(claim, old, new):
                yield Edit(claim.name, reason)

    def _meaning(self, old: Contract, new: Contract) -> Iterator[Edit]:
        """The kernel is held to something else."""
        if _without_reference(old) != _without_reference(new):
            yield Edit("op", f"the op changed from {_op(old)} to {_op(new)}")
        elif self._code_differs(old, new, old.op.reference, new.op.reference):
            yield Edit("op", f"the reference code changed ({new.op.reference or 'none'})")
        elif old.dtypes.keys() != new.dtypes.keys():
            changed = ", ".join(sorted(old.dtypes.keys() ^ new.dtypes.keys()))
            yield Edit(
                "op", f"the op changed: the kernel no longer takes the same tensors ({changed})"
            )
        for name, dtype in old.dtypes.items():
            if new.dtypes.get(name, dtype) != dtype:
                yield Edit(
                    "dtype", f"the dtype of {name} changed from {dtype} to {new.dtypes[name]}"
                )

    def _sources(self, old: Contract, new: Contract) -> Iterator[Edit]:
        """Other code is measured, while the code that ships may be the old."""
        before, after = ([step.entry for step in one.steps] for one in (old, new))
        # Steps may come and go. But with none of the old entries left, it is another kernel.
        if set(before).isdisjoint(after):
            yield Edit("entry", f"the entry changed from {', '.join(before)} to {', '.join(after)}")
        for path in old.code.sources:
            if path not in new.code.sources and self.after.hasher.file(path) is not None:
                sources = ", ".join(new.code.sources)
                yield Edit("source", f"the source is now {sources}, while {path} stays")
        was, now = (vars(one.code) | vars(one.code.options) for one in (old, new))
        for key in ("backend", "pythonpath", *vars(old.code.options)):
            if was.get(key) != now.get(key, was.get(key)):
                yield Edit(key, f"`{key}` changed, so other code may be measured")
        for pattern in (pattern for pattern in old.depends if pattern not in new.depends):
            yield Edit("depends", f"{pattern} was removed from `depends`")

    def _inputs(self, old: Contract, new: Contract) -> Iterator[Edit]:
        for name, before in old.inputs.items():
            after = new.inputs.get(name, before)
            for key, closing in (("range", ")"), ("domain", "]")):
                was, now = getattr(before, key), getattr(after, key)
                if not intervals.covers(now, was):
                    was, now = (intervals.describe(one, closing) for one in (was, now))
                    yield Edit("inputs", f"the {key} of {name} was narrowed from {was} to {now}")
            for key in ("encode", "decode"):
                if self._code_differs(old, new, getattr(before, key), getattr(after, key)):
                    yield Edit("inputs", f"the {key} code of {name} changed")
        kept = set(map(_shown, new.edges))
        if lost := [_shown(edge) for edge in old.edges if _shown(edge) not in kept]:
            yield Edit("inputs", f"edges were removed: {_some(lost)}")

    def _code_differs(
        self, old: Contract, new: Contract, was: Function | None, now: Function | None
    ) -> bool:
        before = self.before.hasher.function(was, old.code.pythonpath)
        return before != self.after.hasher.function(now, new.code.pythonpath)

    def _weakened(self, claim: Claim, old: Contract, new: Contract) -> str | None:
        removed = f"the claim {claim.label} was removed"
        match claim:
            case Numeric():
                bounds = [new.bound(claim.name, output) for output in claim.outputs]
                return (
                    removed
                    if None in bounds
                    else _raised(claim, max(filter(None, bounds), default=0))
                )
            case Parity():
                bounds = [
                    c.bound
                    for c in new.claims
                    if isinstance(c, Parity)
                    and (c.other, c.absolute) == (self._now(claim.other), claim.absolute)
                ]
                return _raised(claim, min(filter(None, bounds), default=0)) if bounds else removed
            case Speedup():
                return self._slowed(claim, new)
            case Guard():
                if new.guard is None:
                    return removed
                same = new.guard in (claim, replace(claim, warmup=claim.warmup or new.guard.warmup))
                return None if same else "the guard's check, warm-up or `enabled` changed"
        return removed if claim == BIT_STABLE and claim not in new.claims else None

    def _slowed(self, claim: Speedup, new: Contract) -> str | None:
        other = self._now(claim.other)
        later = [c for c in new.claims if isinstance(c, Speedup) and c.other == other]
        if not later:
            return f"the claim {claim.label} was removed"
        bounds = [c.bound for c in later if _implies(claim.sizes, c.sizes)]
        if not bounds:
            return f"{claim.label} now holds on other sizes"
        if max(bounds) < claim.bound:
            return f"{claim.label} was lowered from {claim.bound:g} to {max(bounds):g}"
        if _launched(self.before, claim.other) != _launched(self.after, other):
            return f"the speedup baseline {other} was edited"
        return None

    def _now(self, name: str) -> str:
        return self.renames.get(name, name)


def _cases(old: Contract, new: Contract) -> Iterator[Edit]:
    if lost := [_shown(case) for case in old.cases if case not in new.cases]:
        yield Edit("cases", f"cases were removed: {_some(lost)}")
    for name, tried in old.params.items():
        if lost := [str(value) for value in tried if value not in new.params.get(name, ())]:
            yield Edit("params", f"{name} is no longer tried at {_some(lost)}")
    for key in ("requires", "devices"):
        if not _implies(getattr(old, key), getattr(new, key)):
            yield Edit(key, f"a new `{key}`: {getattr(new, key)}")


def _allowances(old: Contract, new: Contract) -> Iterator[Edit]:
    if new.relative_floor > old.relative_floor and any(
        c.name == "max_relative" for c in new.claims
    ):
        change = f"from {old.relative_floor:g} to {new.relative_floor:g}"
        yield Edit("relative_floor", f"relative_floor was raised {change}")
    if new.flush_subnormals and not old.flush_subnormals:
        yield Edit("flush_subnormals", "flush_subnormals was turned on")
    for name in (name for name in new.zeroed if name not in old.zeroed):
        yield Edit("zeroed", f"{name} is now `zeroed` by the caller")
    for output, source in sorted(new.inplace.items() - old.inplace.items()):
        yield Edit("inplace", f"{output} now overwrites {source} (`inplace`)")
    yield from waivers(new, old.waive)


def waivers(contract: Contract, earlier: Mapping[str, str]) -> Iterator[Edit]:
    for name in sorted(contract.waive.keys() - earlier.keys()):
        yield Edit("waive", f"{name} is waived: {contract.waive[name]}")


def _raised(claim: Claim, bound: float) -> str | None:
    if bound <= claim.bound:
        return None
    digits = 6 if f"{bound:g}" != f"{claim.bound:g}" else 17
    return f"{claim.label} was raised from {claim.bound:.{digits}g} to {bound:.{digits}g}"


def _implies(before: Expression | None, after: Expression | None) -> bool:
    """Whether all that met the earlier condition must meet the later one."""
    earlier = (before or parse(True)).conditions()
    return after is None or all(
        any(_entails(old, new) for old in earlier) for new in after.conditions()
    )


def _entails(old: Expression, new: Expression) -> bool:
    match old.term, new.term:
        case ("==", ("%", a, int() as m), 0), ("==", ("%", b, int() as n), 0) if a == b and n:
            return m % n == 0
        case (op, a, int() | float() as m), (same, b, int() | float() as n) if (op, a) == (same, b):
            return m == n or (op in ("<", "<=") and m < n) or (op in (">", ">=") and m > n)
        case (op, int() | float() as m, a), (same, int() | float() as n, b) if (op, a) == (same, b):
            return m == n or (op in ("<", "<=") and m > n) or (op in (">", ">=") and m < n)
    return old == new


def _launched(contracts: Contracts, name: str) -> str | None:
    """A hash of what a kernel runs, whatever it claims."""
    if (one := contracts.kernels.get(name)) is None:
        return None
    return contracts.hasher.revision(replace(one, claims=(), relative_floor=1.0, waive={}))


def _source_names(contract: Contract, contracts: Contracts) -> list[object]:
    """A source is the same if its path is, or if it was moved unchanged."""
    return [contract.code.sources, tuple(map(contracts.hasher.file, contract.code.sources))]


def _entries(contract: Contract) -> object:
    return tuple(step.entry for step in contract.steps)


def _operands(contract: Contract) -> object:
    return _entries(contract), _op(contract), tuple(contract.dtypes.items())


def _everything(contract: Contract) -> object:
    return _operands(contract), repr((contract.steps, contract.inputs, contract.cases))


def _without_reference(contract: Contract) -> object:
    return replace(contract.op, reference=None, params={})


def _op(contract: Contract) -> str:
    op = contract.op
    if op.reference:
        shapes = (f"{name}[{', '.join(map(str, t.shape))}]" for name, t in op.tensors.items())
        return f"{op.reference} on {', '.join(shapes)}"
    return f"`{op.builtin}`" if op.name == "formula" else op.name


def _shown(values: Values) -> str:
    return ", ".join(f"{name}={float(value):.17g}" for name, value in sorted(values.items()))


def _some(items: list[str]) -> str:
    return "; ".join(items[:4]) + (f"; and {len(items) - 4} more" if len(items) > 4 else "")

"""A kernel's `inputs` and `outputs`: what they change in its op, and the values it is given."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kernel_ledger.contracts.model import Inputs
from kernel_ledger.contracts.op_keys import InputKeys
from kernel_ledger.contracts.own_op import judged, packing, read_range
from kernel_ledger.contracts.resolve_op import forward_keys
from kernel_ledger.contracts.schema import KernelKeys
from kernel_ledger.core import intervals, ranges
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.intervals import Intervals
from kernel_ledger.core.ranges import Range, Sized
from kernel_ledger.core.scope import Scope, function, known
from kernel_ledger.core.validation import Mistake, at
from kernel_ledger.ops.model import UNIT, Input, Op, Values

_MOST_EDGES_TOGETHER = 1024

_UNSTATED = InputKeys.model_construct()


def with_own_functions(keys: KernelKeys, op: Op) -> Op:
    """The kernel's `generate`, `valid` and packed outputs take the place of the op's."""
    inputs, outputs = dict(op.inputs), dict(op.outputs)
    for name, own in keys.inputs.items():
        with at("inputs", name):
            usual = inputs[known("input", name, inputs)]
            if own.generate:
                inputs[name] = replace(usual, role="table", generate=function(own.generate))
    for name, stated in keys.outputs.items():
        with at("outputs", name):
            outputs[name] = judged(outputs[known("output", name, outputs)], stated)
    if not (op.builtin or op.reference or all(one.valid for one in outputs.values())):
        raise Mistake("an op of your own needs a `reference`, or `valid` for every output", "op")
    if (inputs, outputs) == (op.inputs, op.outputs):
        return op
    changed = replace(op, inputs=inputs, outputs=outputs)
    # An elementwise op's edges were for elements that are all drawn.
    return replace(changed, edges=()) if op.pointwise and not changed.pointwise else changed


def with_needed_checks(op: Op, cases: Sequence[Values]) -> Op:
    """Without a `valid` that the kernel's parameters never call for."""
    plain = {
        name: replace(one, valid=None, valid_if=None)
        for name, one in op.outputs.items()
        if one.valid_if and not any(map(one.valid_if, cases))
    }
    return replace(op, outputs={**op.outputs, **plain}) if plain else op


def resolve_inputs(
    keys: KernelKeys, op: Op, dtypes: Mapping[str, DType], scope: Scope, cases: Sequence[Values]
) -> dict[str, Inputs]:
    """`cases` have a value for every size and parameter."""
    resolved = {}
    for name in (name for name in op.inputs if name in dtypes):
        with at("inputs", name):
            own, usual = keys.inputs.get(name) or _UNSTATED, op.inputs[name]
            of_a_formula = forward_keys(keys).formula is not None and usual.role == "data"
            if of_a_formula and not (own.range or own.generate):
                remedy = f"add inputs: {{{name}: {{range: [-8, 8]}}}}"
                raise Mistake(f"a formula must state its range; {remedy}")
            if own.edges and own.generate:
                raise Mistake(f"{name} is what `generate` makes; put its edges there", "edges")
            span, domain = _sets(usual, own, dtypes[name], scope)
            encode, decode = packing(own) or (usual.encode, usual.decode)
            resolved[name] = Inputs(
                _whole_of(span, cases),
                _whole_of(domain, cases),
                encode,
                decode,
                sized_range=span if isinstance(span, Sized) else None,
                sized_domain=domain if isinstance(domain, Sized) else None,
                indexes=None if dtypes[name].is_float else _indexed(span, op),
            )
    return resolved


def _sets(usual: Input, own: InputKeys, dtype: DType, scope: Scope) -> tuple[Range, Range]:
    span = usual.range
    if own.range:
        span = read_range(own.range, "range", scope.read)
    elif not dtype.is_float and span == UNIT:
        span = intervals.within(8)  # ±1 holds too few whole numbers to prove anything
    domain = read_range(own.domain, "domain", scope.read) if own.domain else usual.domain
    return span, domain or ranges.as_domain(span)


def _whole_of(span: Range, cases: Sequence[Values]) -> Intervals:
    if not isinstance(span, Sized):
        return span
    found = intervals.merged(one for values in cases for one in span.at(values))
    if not found:
        raise Mistake(f"{ranges.describe(span)} is empty in every case; put the lower end first")
    return found


def _indexed(span: Range, op: Op) -> str | None:
    tops = [high.term for _, high in span.ends] if isinstance(span, Sized) else []
    return next((size for size in op.sizes if size in tops), None)


def resolve_edges(
    keys: KernelKeys, op: Op, inputs: Mapping[str, Inputs]
) -> tuple[Mapping[str, float], ...]:
    """The op's edges that the author's ranges admit, then the author's own, alone and together."""
    stated = {name: one for name, one in sorted(keys.inputs.items()) if name in inputs}

    def admits(name: str, value: float) -> bool:
        if name not in stated or not stated[name].range:
            return name in inputs
        return not inputs[name].sized_range and intervals.in_range(value, inputs[name].range)

    edges = [edge for edge in op.edges if all(itertools.starmap(admits, edge.items()))]
    own = {name: one.edges for name, one in stated.items() if one.edges}
    edges += [{name: value} for name, values in own.items() for value in values]
    if op.pointwise and len(own) > 1:
        together = itertools.islice(itertools.product(*own.values()), _MOST_EDGES_TOGETHER)
        edges += [dict(zip(own, values, strict=True)) for values in together]
    return tuple(edges)

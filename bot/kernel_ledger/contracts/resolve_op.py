"""From a kernel's keys to what it computes, and on what."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping
from dataclasses import replace

from kernel_ledger.contracts.model import Inputs
from kernel_ledger.contracts.op_keys import InputKeys, OpKeys
from kernel_ledger.contracts.schema import KernelKeys
from kernel_ledger.core import intervals
from kernel_ledger.core.dtypes import DTYPES, F32, DType, Number
from kernel_ledger.core.expressions import SIZE_ARITIES, Expression, parse
from kernel_ledger.core.scope import Scope, function, known
from kernel_ledger.core.validation import Mistake, at
from kernel_ledger.ops import formulas
from kernel_ledger.ops.catalogue import CATALOGUE
from kernel_ledger.ops.elementwise import elementwise
from kernel_ledger.ops.model import FINITE, UNIT, Input, Op, Output, Values

MAX_CASE_ELEMENTS = 2**28
MAX_COMBINATIONS = 1024


def resolve_op(keys: KernelKeys) -> Op:
    spec = keys.op
    if spec is None:
        raise Mistake("`op` is missing; name one that `kernel-ledger ops` lists")
    # An op of the author's own has whatever parameters the contract gives it.
    params = dict.fromkeys(sorted(keys.params), ())
    with at("op"):
        if spec.formula is not None:
            if spec.like or spec.inputs or spec.outputs or spec.reference:
                raise Mistake("a `formula` stands alone; remove the op's other keys")
            return replace(_formula(spec.formula, keys.params), params=params)
        base = CATALOGUE[known("op", spec.like, CATALOGUE)] if spec.like else None
        if base and not (spec.inputs or spec.outputs or spec.reference):
            return base
        return _own(spec, base, params)


def _formula(source: str, params: Collection[str]) -> Op:
    formula = parse(source)
    formula.check_calls(formulas.ARITIES)
    names = sorted(formula.names.difference(params))
    if not 1 <= len(names) <= 4 or {"out", "n"}.intersection(names):
        raise Mistake("a formula needs one to four inputs, and none may be called out or n")
    return elementwise("formula", formula, dict.fromkeys(names, (UNIT, FINITE)))


def _own(spec: OpKeys, base: Op | None, params: Mapping[str, tuple[Expression, ...]]) -> Op:
    if not spec.reference or not (base or (spec.inputs and spec.outputs)):
        raise Mistake(
            "an op of your own needs a `reference`, with `like` or `inputs` and `outputs`"
        )
    op = base or Op("own", "rows", {}, {})
    inputs, outputs = dict(op.inputs), dict(op.outputs)
    for name, lengths in sorted(spec.inputs.items()):
        shape = _shape(lengths, "inputs", name)
        inputs[name] = replace(inputs.get(name, Input(shape)), shape=shape)
    for name, lengths in sorted(spec.outputs.items()):
        outputs[name] = Output(_shape(lengths, "outputs", name))
    with at("reference"):
        reference = function(spec.reference)
    op = replace(op, inputs=inputs, outputs=outputs, reference=reference)
    op = replace(op, params={**params, **op.params})

    names = [*inputs, *outputs, *op.sizes, *op.params]
    for name in names:
        if names.count(name) > 1 or not name.isidentifier():
            raise Mistake(f"{name!r} can't name a tensor: it is no name, or is taken; rename it")
    if op.kind == "elementwise" and len({tensor.shape for tensor in op.tensors.values()}) > 1:
        op = replace(op, kind="rows", edges=())
    kept = {name for output in outputs.values() for n in output.shape for name in n.names}
    reduced = op.reduced or tuple(size for size in op.sizes if size not in kept)
    # Unlike lengths, so that a kernel which mixes two axes up can't pass.
    last = {name for one in inputs.values() for n in one.shape[-1:] for name in n.names}
    short, long = itertools.cycle((3, 5, 2, 7)), itertools.cycle((19, 11, 13))
    small = {size: op.small.get(size) or next(long if size in last else short) for size in op.sizes}
    return replace(op, reduced=reduced, small=small)


def _shape(lengths: list[Number | str], *path: str) -> tuple[Expression, ...]:
    with at(*path):
        shape = tuple(map(parse, lengths))
        for length in shape:
            length.check_calls(SIZE_ARITIES)
    return shape


def resolve_dtypes(keys: KernelKeys, op: Op, tensors: Collection[str]) -> dict[str, DType]:
    for name in keys.dtype.keys() - {"*"}:
        with at("dtype", name):
            known("tensor", name, op.tensors)
    common = DTYPES[keys.dtype["*"]] if "*" in keys.dtype else F32
    usual = {name: getattr(op.tensors[name], "dtype", None) or common for name in tensors}
    return usual | {name: DTYPES[dtype] for name, dtype in keys.dtype.items() if name in tensors}


def resolve_inputs(keys: KernelKeys, op: Op, dtypes: Mapping[str, DType]) -> dict[str, Inputs]:
    for name in keys.inputs:
        with at("inputs", name):
            known("input", name, op.inputs)
    resolved = {}
    for name in (name for name in op.inputs if name in dtypes):
        with at("inputs", name):
            resolved[name] = _inputs(name, keys.inputs.get(name) or InputKeys(), op, dtypes[name])
    return resolved


def _inputs(name: str, own: InputKeys, op: Op, dtype: DType) -> Inputs:
    usual = op.inputs[name]
    if own.range is None and op.name == "formula":
        raise Mistake(f"a formula must state its range; add inputs: {{{name}: {{range: [-8, 8]}}}}")
    if any(low == high for low, high in own.range or ()):
        raise Mistake("a range is half-open, so this one is empty; widen it, or use edges", "range")
    if bool(own.encode) != bool(own.decode):
        raise Mistake("`encode` and `decode` go together; add the other")
    span = usual.range
    if own.range:
        span = intervals.merged(own.range)
    elif not dtype.is_float and span == UNIT:
        span = intervals.within(8)  # ±1 holds too few whole numbers to prove anything
    domain = intervals.merged(own.domain) if own.domain else usual.domain
    # A half-open range as a closed domain.
    domain = domain or tuple((low, math.nextafter(high, low)) for low, high in span)
    encode, decode = (function(name) if name else None for name in (own.encode, own.decode))
    return Inputs(span, domain, encode, decode)


def resolve_edges(
    keys: KernelKeys, op: Op, inputs: Mapping[str, Inputs]
) -> tuple[Mapping[str, float], ...]:
    """The op's edges that the author's ranges admit, then the author's own, alone and together."""
    stated = {name: one for name, one in sorted(keys.inputs.items()) if name in inputs}
    ranges = {name: inputs[name].range for name, one in stated.items() if one.range}
    edges = [
        edge
        for edge in op.edges
        if all(intervals.in_range(edge[name], ranges[name]) for name in edge.keys() & ranges.keys())
    ]
    own = {name: one.edges for name, one in stated.items() if one.edges}
    edges += [{name: value} for name, values in own.items() for value in values]
    if op.kind == "elementwise" and len(own) > 1:
        together = itertools.islice(itertools.product(*own.values()), MAX_COMBINATIONS)
        edges += [dict(zip(own, values, strict=True)) for values in together]
    return tuple(edges)


def resolve_params(
    keys: KernelKeys, op: Op, used: Collection[str]
) -> dict[str, tuple[Expression, ...]]:
    """The author's values; else several where the kernel is told the value; else the default."""
    params = {name: tried if name in used else tried[:1] for name, tried in op.params.items()}
    for name, values in keys.params.items():
        with at("params", name):
            params[known("parameter", name, op.params)] = tuple(map(Scope(op.sizes).read, values))
    if math.prod(map(len, params.values())) > MAX_COMBINATIONS:
        raise Mistake(f"parameters may have {MAX_COMBINATIONS} combinations at most", "params")
    return params


def resolve_cases(
    keys: KernelKeys,
    op: Op,
    params: Mapping[str, tuple[Expression, ...]],
    requires: Expression | None,
) -> tuple[Values, ...]:
    if keys.cases is None:
        if op.shapes and op.shapes[0].keys() >= set(op.sizes):
            # A model shape fixes a parameter only at a value that the kernel is tried at.
            return tuple(
                {k: v for k, v in shape.items() if k not in params or parse(v) in params[k]}
                for shape in op.shapes
            )
        return ({**op.small, **dict.fromkeys(list(op.sizes)[-1:], 1024)},)
    if not keys.cases:
        raise Mistake(
            "`cases` is empty, so nothing would be measured; add one, or drop the key", "cases"
        )
    cases = []
    for index, stated in enumerate(keys.cases):
        with at("cases", index):
            cases.append(_case(stated, op))
            _check_case(cases[-1], op, params, requires)
    return tuple(cases)


def _case(stated: Mapping[str, Number | str], op: Op) -> Values:
    values = {name: Scope(()).read(value)({}) for name, value in stated.items()}
    if op.kind == "elementwise" and {"rows", "cols"} <= values.keys() and "n" not in values:
        values["n"] = values.pop("rows") * values.pop("cols")
    if op.kind == "axes":
        values = dict.fromkeys(op.sizes, 1) | values
    for name in values:
        known("size", name, [*op.sizes, *op.params])
    for size in op.sizes:
        if not (values.get(size, 0) >= 1 and values[size] % 1 == 0):
            raise Mistake(f"this case needs {size}, as a whole number from 1 up")
    return values | {size: int(values[size]) for size in op.sizes}


def _check_case(
    case: Values,
    op: Op,
    params: Mapping[str, tuple[Expression, ...]],
    requires: Expression | None,
) -> None:
    values = {**{name: tried[0](case) for name, tried in params.items()}, **case}
    for demand in (op.requires, requires):
        if demand and demand.names <= case.keys() and not demand(values):
            raise Mistake(f"this case breaks `{demand}`; change one of them")
    elements = sum(math.prod(op.shape(tensor, values)) for tensor in op.tensors)
    if max(elements, *(case[size] for size in op.sizes), 0) > MAX_CASE_ELEMENTS:
        raise Mistake(f"a case's tensors may hold {MAX_CASE_ELEMENTS:,} elements at most")

"""From an `op:` map to an op of the author's own. Under `like`, what it leaves out is inherited."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kernel_ledger.contracts.op_keys import (
    ForwardKeys,
    OpInputKeys,
    OpOutputKeys,
    OutputKeys,
    PackingKeys,
    Value,
    ValueKeys,
)
from kernel_ledger.core import ranges
from kernel_ledger.core.dtypes import DTYPES, Number
from kernel_ledger.core.expressions import SIZE_ARITIES, Expression, constant, parse
from kernel_ledger.core.includes import Function
from kernel_ledger.core.ranges import Range, Sized
from kernel_ledger.core.scope import Scope, function, known
from kernel_ledger.core.validation import Mistake, at
from kernel_ledger.ops.model import Attends, Input, Op, Output, Values

_USUAL_EPSILON = "eps"

Let = Mapping[str, Expression]
Reader = Callable[[Number | str], Expression]


def own_op(
    spec: ForwardKeys, base: Op | None, params: Collection[str], whole: Collection[str], let: Let
) -> Op:
    """`params` are those that the kernel gives values, `whole` its inputs of integers, and `let`
    its names for expressions."""
    if not (spec.reference or base.formula if base else spec.inputs and spec.outputs):
        raise Mistake(
            "an op of your own needs a `reference`, with `like` or `inputs` and `outputs`"
        )
    op = base or Op("own", {}, {})
    with at("reference"):
        reference = function(spec.reference) if spec.reference else None
        op = replace(op, reference=reference, inherited=tuple(op.outputs))
    if spec.arrays:
        if not reference:
            raise Mistake("`arrays` says what a `reference` takes; add one, or drop it", "arrays")
        op = replace(op, arrays=spec.arrays)
    own_let = written_out(spec.let)

    def read(source: Number | str) -> Expression:
        expression = parse(source).substitute(let).substitute(own_let).substitute(op.let)
        expression.check_calls(SIZE_ARITIES)
        return expression

    # Names come first: whatever a shape names is a size, unless it is a parameter.
    declared = {**op.params, **dict.fromkeys(spec.params, ())}
    others = {name: () for name in params if name not in declared}
    op = replace(op, name=spec.name or op.name, params={**others, **declared})
    op = _with_tensors(op, spec, whole, read)
    if base and base.formula and not reference:
        op = _reshaped(op, base)
    op = _with_axes(_with_params(op, spec), spec)
    if base and base.pointwise and not op.pointwise:
        op = replace(op, edges=())  # they were for elements that meet only each other
    return _with_values(_with_shapes(op, spec), spec)


def _reshaped(op: Op, base: Op) -> Op:
    """A formula on tensors of any shapes, which broadcast as they do in NumPy."""
    whole = op.outputs["out"].shape
    if op.tensors.keys() != base.tensors.keys():
        raise Mistake(f"{base.name} has no such tensors, so this op needs a `reference`")
    for name, one in op.inputs.items():
        pairs = zip(reversed(one.shape), reversed(whole), strict=False)
        if one.shape[len(whole) :] or any(n not in (m, parse(1)) for n, m in pairs):
            raise Mistake(f"{name} can't be broadcast to out; give them shapes that fit", "inputs")
    if whole == base.outputs["out"].shape:
        return op
    sizes = tuple(n.term for n in whole if isinstance(n.term, str))
    return replace(op, shapes=(), small={}, independent=sizes)


def written_out(sources: Mapping[str, Number | str]) -> Let:
    """A `let`, before it is known which of the names in it are sizes."""
    names: set[str] = set()
    for name, source in sources.items():
        with at("let", name):
            names |= parse(source).names
    return Scope(names.difference(sources)).let(sources).definitions


def read_value(stated: Value, sizes: Collection[str] = ()) -> Expression:
    """One value of a parameter."""
    if stated is None or isinstance(stated, ValueKeys):
        return constant(stated.value if stated else None)
    try:
        return Scope(sizes).read(stated)
    except ValueError as error:
        hint = f"; a string is written {{value: {stated}}}" if str(stated).isidentifier() else ""
        raise ValueError(f"{str(error).rstrip('?')}{hint}" if hint else str(error)) from None


def read_range(pairs: Sequence[tuple[float | str, float | str]], key: str, read: Reader) -> Range:
    with at(key):
        if key == "range" and any(read(low) == read(high) for low, high in pairs):
            raise ValueError("a range is half-open, so this one is empty; widen it, or use edges")
        return ranges.read(pairs, read)


def packing(keys: PackingKeys) -> tuple[Function, Function] | None:
    if keys.encode and keys.decode:
        return function(keys.encode), function(keys.decode)
    if keys.encode or keys.decode:
        raise Mistake("`encode` and `decode` go together; add the other")
    return None


def judged(output: Output, keys: OutputKeys) -> Output:
    encode, decode = packing(keys) or (output.encode, output.decode)
    valid = function(keys.valid) if keys.valid else output.valid
    valid_if = None if keys.valid else output.valid_if
    gradient = output.gradient if keys.gradient is None else keys.gradient
    return replace(
        output, valid=valid, valid_if=valid_if, encode=encode, decode=decode, gradient=gradient
    )


def read_case(stated: Mapping[str, Value], op: Op, usual: Values | None = None) -> Values:
    """Sizes, and perhaps parameters. `usual` has the sizes that may be left out."""
    values: dict[str, Any] = {name: read_value(value)({}) for name, value in stated.items()}
    for name in (name for name in values if name not in op.params):
        if not isinstance(values[name], Number):
            raise Mistake(f"{name} is no parameter, so it must be a number")
    if op.pointwise and {"rows", "cols"} <= values.keys() and op.sizes[0] not in values:
        values[op.sizes[0]] = values.pop("rows") * values.pop("cols")
    # Where parameters choose among the axes, a lower rank is one with axes of length 1.
    values = {**(usual or dict.fromkeys(op.sizes if op.reduced_if else (), 1)), **values}
    for name in values:
        known("size", name, [*op.sizes, *op.params])
    for size in op.sizes:
        if not (values.get(size, 0) >= 1 and values[size] % 1 == 0):
            raise Mistake(f"this case needs {size}, as a whole number from 1 up")
    return values | {size: int(values[size]) for size in op.sizes}


def _with_tensors(op: Op, spec: ForwardKeys, indices: Collection[str], read: Reader) -> Op:
    """`indices` are the inputs that are taken for indices, unless they state a role."""
    inputs, outputs = dict(op.inputs), dict(op.outputs)
    bare = sorted(name for name, keys in spec.inputs.items() if keys.model_fields_set == {"shape"})
    for name in (*(name for name in spec.inputs if name not in bare), *bare):
        with at("inputs", name):
            inputs[name] = _input(op, name, spec.inputs[name], name in indices, read)
    for name, keys in sorted(spec.outputs.items()):
        with at("outputs", name):
            outputs[name] = _output(op, name, keys, read)
    if all(one.optional for one in inputs.values()):
        raise Mistake("every input is optional; at least one must be needed", "inputs")
    return replace(op, inputs=inputs, outputs=outputs)


def _input(op: Op, name: str, keys: OpInputKeys, index: bool, read: Reader) -> Input:
    if keys.shape is None and name not in op.inputs:
        raise Mistake(f"{name} needs a `shape`, such as [rows, cols]")
    usual = op.inputs.get(name) or Input((), role="index" if index else "data")
    if keys.role == "data" and name not in op.inputs and not keys.range:
        # Only where its author says so: a bare shape has never promised more than its range.
        data = (one.domain for one in op.inputs.values() if one.role == "data")
        usual = replace(usual, domain=next(data, None))
    stated: dict[str, Any] = {
        "shape": None if keys.shape is None else tuple(map(read, keys.shape)),
        "role": keys.role or ("table" if keys.generate else None),
        "optional": keys.optional,
        "dtype": keys.dtype and DTYPES[keys.dtype],
        "range": keys.range and read_range(keys.range, "range", read),
        "domain": keys.domain and read_range(keys.domain, "domain", read),
        "generate": function(keys.generate) if keys.generate else None,
        "carries": None if keys.carries is None else _among("parameter", keys.carries, op.params),
    }
    stated |= zip(("encode", "decode"), packing(keys) or (), strict=False)
    one = replace(usual, **{key: value for key, value in stated.items() if value is not None})
    if one.role == "table" and not one.generate:
        raise Mistake(f"the table {name} needs `generate`, as refs.py:fn")
    if one.role != "table" and (one.generate or one.carries):
        raise Mistake(f"`generate` and `carries` are for a table, but {name}'s role is {one.role}")
    return one


def _output(op: Op, name: str, keys: OpOutputKeys, read: Reader) -> Output:
    usual = op.outputs.get(name) or Output(())
    if keys.shape is not None:
        usual = replace(usual, shape=tuple(map(read, keys.shape)), dtype=None)
    elif name not in op.outputs:
        raise Mistake(f"{name} needs a `shape`, such as [rows, cols]")
    usual = judged(usual, keys)
    return replace(
        usual,
        optional=usual.optional if keys.optional is None else keys.optional,
        valid_if=Scope(op.params).optional(keys.valid_if, "valid_if") or usual.valid_if,
        empty=usual.empty if keys.empty is None else keys.empty,
        dtype=DTYPES[keys.dtype] if keys.dtype else usual.dtype,
        keepdim=Scope(op.params).optional(keys.keepdim, "keepdim") or usual.keepdim,
        tolerance=usual.tolerance if keys.tolerance is None else keys.tolerance,
    )


def _with_params(op: Op, spec: ForwardKeys) -> Op:
    params = dict(op.params)
    for name, values in spec.params.items():
        with at("params", name):
            params[name] = tuple(read_value(value, op.sizes) for value in values)
    epsilon = op.epsilon or (_USUAL_EPSILON if _USUAL_EPSILON in params else None)
    if spec.epsilon:
        with at("epsilon"):
            epsilon = known("parameter", spec.epsilon, params)

    scope = Scope([*op.sizes, *params], op.let).let(spec.let)
    names = [*op.inputs, *op.outputs, *op.sizes, *params, *scope.definitions]
    for name in names:
        if names.count(name) > 1 or not name.isidentifier():
            raise Mistake(f"{name!r} can't name a tensor: it is no name, or is taken; rename it")
    for name, one in op.inputs.items():
        for key, span in (("range", one.range), ("domain", one.domain)):
            if isinstance(span, Sized):
                with at("inputs", name, key):
                    span.map(scope.admit)
    requires = scope.optional(spec.requires, "requires") or op.requires
    return replace(op, params=params, epsilon=epsilon, let=scope.definitions, requires=requires)


def _with_axes(op: Op, spec: ForwardKeys) -> Op:
    kept = {name for output in op.outputs.values() for n in output.shape for name in n.names}
    reduced, chosen = op.reduced or tuple(s for s in op.sizes if s not in kept), op.reduced_if
    with at("reduced"):
        if isinstance(spec.reduced, list):
            reduced, chosen = _among("size", spec.reduced, op.sizes), {}
        elif spec.reduced is not None:
            sizes = _among("size", spec.reduced, op.sizes)
            reduced, chosen = (), {s: Scope(op.params).read(spec.reduced[s]) for s in sizes}

    # What `like` has may be lost to an output that is added, such as a sum over the rows.
    shapes = [output.shape for output in op.outputs.values()]
    possible = [s for s in op.sizes if all(parse(s) in shape for shape in shapes)]
    possible = [size for size in possible if size not in (*reduced, *chosen)]
    independent = tuple(size for size in op.independent if size in possible)
    if spec.independent is not None:
        with at("independent"):
            independent = _among("size", spec.independent, op.sizes)
            for size in (size for size in independent if size not in possible):
                raise Mistake(f"{size} can't be independent: it is reduced, or an output lacks it")
    return replace(op, reduced=reduced, reduced_if=chosen, independent=independent)


def _with_shapes(op: Op, spec: ForwardKeys) -> Op:
    # Unlike lengths, so that a kernel which mixes two axes up can't pass.
    last = {name for one in op.inputs.values() for n in one.shape[-1:] for name in n.names}
    short, long = itertools.cycle((3, 5, 2, 7)), itertools.cycle((19, 11, 13))
    small = {size: op.small.get(size) or next(long if size in last else short) for size in op.sizes}

    def sizes(stated: Mapping[str, Value], usual: Values) -> Values:
        _among("size", stated, op.sizes)
        return read_case(stated, op, usual)

    with at("small"):
        small = {**dict.fromkeys(spec.small, 1), **sizes(spec.small, small)}  # in the stated order
    shapes, hard = [], []
    for index, stated in enumerate(spec.shapes or ()):
        with at("shapes", index):
            shapes.append(read_case(stated, op))
    for index, stated in enumerate(spec.hard or ()):
        with at("hard", index):
            hard.append(sizes(stated, small))
    return replace(op, small=small, shapes=tuple(shapes) or op.shapes, hard=tuple(hard) or op.hard)


def _with_values(op: Op, spec: ForwardKeys) -> Op:
    if spec.attends:
        data = [name for name, one in op.inputs.items() if one.role == "data"]
        with at("attends"):
            op = replace(op, attends=Attends(*_among("data input", spec.attends, data)))
    if spec.edges is None:
        return op
    drawn = [name for name, one in op.inputs.items() if not one.generate]
    for index, edge in enumerate(spec.edges):
        with at("edges", index):
            _among("input", edge, drawn)
    return replace(op, edges=tuple(spec.edges))


def _among(kind: str, names: Collection[str], among: Collection[str]) -> tuple[str, ...]:
    for name in names:
        if list(names).count(known(kind, name, among)) > 1:
            raise Mistake(f"{name} is named twice; remove one")
    return tuple(names)

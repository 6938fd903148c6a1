"""From a kernel's keys to what it computes, and on what."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from kernel_ledger.contracts.op_keys import ForwardKeys
from kernel_ledger.contracts.own_op import Let, own_op, read_case, read_value, written_out
from kernel_ledger.contracts.schema import KernelKeys
from kernel_ledger.core.dtypes import DTYPES, F32, DType, Number
from kernel_ledger.core.expressions import Expression, constant
from kernel_ledger.core.scope import known
from kernel_ledger.core.validation import Mistake, at
from kernel_ledger.ops.backward import backward, differentiable, with_gradients
from kernel_ledger.ops.catalogue import CATALOGUE
from kernel_ledger.ops.elementwise import FUNCTIONS, elementwise
from kernel_ledger.ops.formulas import Formula
from kernel_ledger.ops.model import FINITE, UNIT, Op, Values

MAX_CASE_ELEMENTS = 2**28
MAX_STRESS_ELEMENTS = 2**21  # such a shape is run once for each of a hundred families
MAX_COMBINATIONS = 1024


def forward_keys(keys: KernelKeys) -> ForwardKeys:
    if keys.op is None:
        raise Mistake("`op` is missing; name one that `kernel-ledger ops` lists")
    if keys.op.backward and _stated(keys.op) != {"backward"}:
        raise Mistake("`backward` stands alone; move the op's other keys inside it", "op")
    return keys.op.backward or keys.op


def _stated(spec: ForwardKeys) -> set[str]:
    return {key for key in spec.model_fields_set if getattr(spec, key) not in (None, {})}


def resolve_op(keys: KernelKeys) -> Op:
    """With every tensor that a kernel may name."""
    spec, let = forward_keys(keys), written_out(keys.let)
    with at("op", *["backward"][: spec is not keys.op]):
        op = _forward(keys, spec, let)
        dtypes = {name: _dtype(keys, name, one.dtype) for name, one in op.tensors.items()}
        if spec is not keys.op:
            op = backward(op, dtypes)
    if keys.gradients:
        with at("gradients"):
            op = _with_gradients(keys, op, dtypes)
    return op


def _forward(keys: KernelKeys, spec: ForwardKeys, let: Let) -> Op:
    if spec.formula is not None:
        if _stated(spec) != {"formula"}:
            raise Mistake("a `formula` stands alone; remove the op's other keys")
        return _formula(spec.formula, sorted(keys.params))
    base = CATALOGUE[known("op", spec.like, CATALOGUE)] if spec.like else None
    if base and _stated(spec) == {"like"}:
        return base
    whole = [
        name
        for name, one in spec.inputs.items()
        if not _dtype(keys, name, DTYPES[one.dtype] if one.dtype else None).is_float
    ]
    return own_op(spec, base, sorted(keys.params), whole, let)


def _with_gradients(keys: KernelKeys, op: Op, dtypes: Mapping[str, DType]) -> Op:
    if op.forward:
        raise ValueError("this op is a backward pass already; keep `backward` or `gradients`")
    for name in keys.gradients:
        if known("input", name, op.inputs) not in differentiable(op, dtypes):
            raise ValueError(f"{name} is a table or holds integers, so it has no gradient; drop it")
    stopped = {name for name, one in keys.outputs.items() if one.gradient is False}
    if not (returned := [name for name in keys.returns if name in op.outputs.keys() - stopped]):
        raise ValueError("gradients are sent back through what it returns; add `returns`")
    return with_gradients(op, dtypes, keys.gradients, returned)


def _formula(source: str, params: Collection[str]) -> Op:
    formula = Formula.read(source, FUNCTIONS)
    names = sorted(formula.expression.names.difference(params))
    if not 1 <= len(names) <= 4 or {"out", "n"}.intersection(names):
        raise Mistake("a formula needs one to four inputs, and none may be called out or n")
    op = elementwise("formula", formula, dict.fromkeys(names, (UNIT, FINITE)))
    return replace(op, params=dict.fromkeys(params, ()))


def _dtype(keys: KernelKeys, tensor: str, fixed: DType | None = None) -> DType:
    if tensor in keys.dtype:
        return DTYPES[keys.dtype[tensor]]
    return fixed or (DTYPES[keys.dtype["*"]] if "*" in keys.dtype else F32)


def resolve_dtypes(keys: KernelKeys, op: Op, tensors: Collection[str]) -> dict[str, DType]:
    for name in keys.dtype.keys() - {"*"}:
        with at("dtype", name):
            known("tensor", name, op.tensors)
    dtypes = {k: _dtype(keys, k, op.tensors[k].dtype) for k in tensors}
    for name, one in op.inputs.items():
        if one.role == "index" and name in dtypes and dtypes[name].is_float:
            message = f"{name} is an index, so it needs an integer dtype, as in {{{name}: i32}}"
            raise Mistake(message, "dtype")
    for name, output in op.outputs.items():
        if output.tolerance and dtypes[name].is_float and not op.builtin:
            message = f"`tolerance` is for integers, but {name} is {dtypes[name]}; claim a bound"
            raise Mistake(message, "op", "outputs", name)
    return dtypes


def resolve_params(
    keys: KernelKeys, op: Op, used: Collection[str]
) -> dict[str, tuple[Expression, ...]]:
    """The author's values; else several where the kernel is told the value; else the default."""
    params = {name: tried if name in used else tried[:1] for name, tried in op.params.items()}
    for name, values in keys.params.items():
        with at("params", name):
            tried = tuple(read_value(value, op.sizes) for value in values)
            if (
                isinstance(op.builtin, Formula)
                and not op.reference
                and any(value.has_words for value in tried)
            ):
                raise Mistake(
                    "a formula takes only numbers; for strings or None, use a `reference`"
                )
            params[known("parameter", name, op.params)] = tried
    if math.prod(map(len, params.values())) > MAX_COMBINATIONS:
        raise Mistake(f"parameters may have {MAX_COMBINATIONS} combinations at most", "params")
    if _stated(forward_keys(keys)) - {"like", "formula"}:
        with at("op"):
            _check_own(forward_keys(keys), op, params)
    return params


def _check_own(spec: ForwardKeys, op: Op, params: Mapping[str, tuple[Expression, ...]]) -> None:
    """What can be checked of an op's own keys only once its parameters have values."""
    tests = [*op.reduced_if.values(), *(one.keepdim for one in op.outputs.values() if one.keepdim)]
    for choice in itertools.product(*params.values()) if tests else ():
        values = {name: value(op.small) for name, value in zip(params, choice, strict=True)}
        for test in tests:
            test(values)
    for key, shapes, most in (
        ("shapes", op.shapes, MAX_CASE_ELEMENTS),
        ("small", [op.small], MAX_STRESS_ELEMENTS),
        ("hard", op.hard, MAX_STRESS_ELEMENTS),
    ):
        for index, shape in enumerate(shapes if getattr(spec, key) else ()):
            with at(key, index):
                _check_size({**op.small, **shape}, op, params, most)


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
                {k: v for k, v in shape.items() if k not in params or constant(v) in params[k]}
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
            cases.append(read_case(stated, op))
            _check_case(cases[-1], op, params, requires)
    return tuple(cases)


def with_params(
    cases: Iterable[Values], params: Mapping[str, tuple[Expression, ...]]
) -> Iterator[Values]:
    """Each case, with each parameter at each of its values in turn."""
    for case in cases:
        with at("params"):
            tried = {name: [value(case) for value in values] for name, values in params.items()}
        usual = {**{name: values[0] for name, values in tried.items()}, **case}
        yield usual
        for name in (name for name in tried if name not in case):
            yield from ({**usual, name: value} for value in tried[name][1:])


def check_words(demands: Iterable[Expression | None], cases: Iterable[Values]) -> None:
    """A condition with no value admits no case, so `cap < 50` would drop `cap: null` unseen."""
    conditions = [demand for demand in demands if demand]
    for values in cases:
        words = {name for name, value in values.items() if not isinstance(value, Number)}
        for condition in (one for one in conditions if one.names & words):
            with at("requires"):
                condition(values)


def _check_case(
    case: Values,
    op: Op,
    params: Mapping[str, tuple[Expression, ...]],
    requires: Expression | None,
) -> None:
    for demand in (op.requires, requires):
        if demand and demand.names <= case.keys() and not demand(case):
            raise Mistake(f"this case breaks `{demand}`; change one of them")
    _check_size(case, op, params, MAX_CASE_ELEMENTS)


def _check_size(
    case: Values, op: Op, params: Mapping[str, tuple[Expression, ...]], most: int
) -> None:
    values = {**{name: tried[0](case) for name, tried in params.items()}, **case}
    elements = sum(math.prod(op.shape(tensor, values)) for tensor in op.tensors)
    if max(elements, *(case[size] for size in op.sizes), 0) > most:
        raise Mistake(f"a case's tensors may hold {most:,} elements at most")

"""From one kernel's keys to its contract."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from kernel_ledger.contracts import resolve_launch as launch
from kernel_ledger.contracts import resolve_op as ops
from kernel_ledger.contracts.model import Contract, Place
from kernel_ledger.contracts.resolve_claims import resolve_claims
from kernel_ledger.contracts.resolve_layouts import dense_requires, resolve_layouts
from kernel_ledger.contracts.resolve_tensors import (
    resolve_edges,
    resolve_inputs,
    with_needed_checks,
    with_own_functions,
)
from kernel_ledger.contracts.schema import KernelKeys, kernel_keys
from kernel_ledger.core.devices import TRAITS
from kernel_ledger.core.document import Map
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.scope import Scope, known
from kernel_ledger.core.validation import Mistake, at, validate
from kernel_ledger.ops.backward import narrowed
from kernel_ledger.ops.model import Op, gradient_of


def resolve(
    name: str, data: Map, own: Collection[str], version: int, file: str, line: int
) -> Contract:
    """`data` has the defaults laid under it, and `own` names the kernel's own keys."""
    keys = validate(kernel_keys(), data)
    backend = launch.resolve_backend(keys)
    foreign = launch.foreign_keys(backend, own) & keys.model_fields_set
    keys = keys.model_copy(update={key: type(keys).model_fields[key].default for key in foreign})

    op = with_own_functions(keys, ops.resolve_op(keys))
    scope = Scope([*op.sizes, *op.params], op.let).let(keys.let)
    scratch = launch.resolve_scratch(keys, scope, [*op.tensors, *scope.names])
    buffers = launch.resolve_buffers(keys, op, [*scratch, *scope.names])
    placed = launch.launch_scope(keys, op, scope, scratch)
    steps = launch.resolve_steps(keys, backend, placed, op, scratch, buffers)
    tensors = _tensors(keys, op, launch.passed_tensors(steps, buffers))
    dtypes = ops.resolve_dtypes(keys, op, tensors)
    op = narrowed(op, tensors)
    _check_memory(keys, op, dtypes)

    used = op.carried(dtypes).union(*(step.names for step in steps))
    params = ops.resolve_params(keys, op, used)
    demand = placed.optional(keys.requires, "requires")
    requires = dense_requires(keys, op, demand)
    cases = ops.resolve_cases(keys, op, params, requires)
    tried = list(ops.with_params(cases, params))
    ops.check_words([op.requires, requires], tried)
    op = with_needed_checks(op, tried)
    inputs = resolve_inputs(keys, op, dtypes, scope, tried)

    lines = {**getattr(data.get("claims"), "lines", {}), **data.lines}
    flush = backend.flush_subnormals if keys.flush_subnormals is None else keys.flush_subnormals
    contract = Contract(
        name=name,
        place=Place(file, line, {str(key): number for key, number in lines.items()}),
        unused=tuple(sorted(foreign.intersection(own))),
        version=version,
        op=op,
        dtypes=dtypes,
        inputs=inputs,
        edges=resolve_edges(keys, op, inputs),
        params=params,
        cases=cases,
        requires=requires,
        devices=Scope(TRAITS).optional(keys.devices, "devices"),
        flush_subnormals=flush,
        claims=(),
        waive=keys.waive.model_dump(exclude_none=True) if keys.waive else {},
        code=launch.resolve_code(keys, backend),
        steps=steps,
        scratch=scratch,
        buffers=buffers,
        inplace=keys.inplace,
        zeroed=tuple(sorted(set(keys.zeroed))),
        depends=tuple(sorted(set(keys.depends))),
    )
    contract = replace(contract, layouts=resolve_layouts(keys, contract, demand))
    return replace(contract, claims=resolve_claims(keys, contract, scope))


def _tensors(keys: KernelKeys, op: Op, passed: set[str]) -> list[str]:
    """The op's tensors that the kernel has. It must have all but the optional ones."""
    for output, source in keys.inplace.items():
        with at("inplace", output):
            pair = {known("output", output, op.outputs), known("input", source, op.inputs)}
            passed = passed | pair if passed & pair else passed
    with at("returns"):
        passed |= {known("output", name, op.outputs) for name in keys.returns if name != "_"}
    if keys.gradients:
        passed |= _of_autograd(keys, op, passed)
    elif op.forward:
        passed |= _of_a_backward(op, passed)
    for name, tensor in op.tensors.items():
        if name not in passed and not tensor.optional:
            raise Mistake(f"the kernel is never given {name}; name it in `args`", "args")
    if passed.isdisjoint(op.outputs):
        raise Mistake(f"it has no output; name {' or '.join(op.outputs)} in `args`", "args")
    return [name for name in op.tensors if name in passed]


def _of_autograd(keys: KernelKeys, op: Op, passed: set[str]) -> set[str]:
    for name in (name for name in keys.gradients if name not in passed):
        raise Mistake(f"the kernel is never given {name}; name it in `args`", "gradients")
    return {*map(gradient_of, op.differentiated), *op.incoming({k: k for k in op.inputs}).values()}


def _of_a_backward(op: Op, passed: set[str]) -> set[str]:
    """The reference needs the forward pass's inputs, whether the kernel gets them or not."""
    if passed.isdisjoint(incoming := op.incoming({k: k for k in op.inputs}).values()):
        raise Mistake(
            f"the kernel is never given {' or '.join(incoming)}; name it in `args`", "args"
        )
    return {k for k, one in op.inputs.items() if not one.optional or gradient_of(k) in passed}


def _check_memory(keys: KernelKeys, op: Op, dtypes: Mapping[str, DType]) -> None:
    for output, source in keys.inplace.items():
        alike = op.outputs[output].shape == op.inputs[source].shape
        packed = [keys.inputs.get(source), op.inputs[source], op.outputs[output]]
        encoded = any(one and one.encode for one in packed)
        shared = list(keys.inplace.values()).count(source) > 1
        if not alike or encoded or shared or dtypes[output] != dtypes[source]:
            message = f"{output} can overwrite {source} only alone, in the same shape and dtype"
            raise Mistake(message, "inplace", output)
    with at("zeroed"):
        for name in keys.zeroed:
            known(
                "output", name, [n for n in (*op.outputs, *keys.scratch) if n not in keys.inplace]
            )

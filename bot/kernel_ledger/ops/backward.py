"""From an op to one that gives its gradients, and from either to what one kernel has of it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.expressions import parse
from kernel_ledger.ops.model import HALF_RANGE, Input, Op, Output, gradient_of


def backward(op: Op, dtypes: Mapping[str, DType]) -> Op:
    """The op's outputs become inputs, for a kernel that saved them. Raises ValueError."""
    saved = {
        name: Input(
            one.shape,
            role="saved",
            optional=True,
            encode=one.encode,
            decode=one.decode,
            dtype=one.dtype,
            keepdim=one.keepdim,
        )
        for name, one in op.outputs.items()
    }
    incoming = _incoming(op, dtypes, op.outputs)
    results = _gradients(op, dtypes, differentiable(op, dtypes))
    return replace(
        op, inputs={**op.inputs, **saved, **incoming}, outputs=results, forward=tuple(op.outputs)
    )


def with_gradients(
    op: Op, dtypes: Mapping[str, DType], inputs: Collection[str], returned: Collection[str]
) -> Op:
    """Forward and backward in one launch. Raises ValueError."""
    return replace(
        op,
        inputs={**op.inputs, **_incoming(op, dtypes, returned)},
        outputs={**op.outputs, **_gradients(op, dtypes, inputs)},
        forward=tuple(op.outputs),
    )


def differentiable(op: Op, dtypes: Mapping[str, DType]) -> list[str]:
    return [k for k, one in op.inputs.items() if dtypes[k].is_float and one.role != "table"]


def narrowed(op: Op, named: Collection[str]) -> Op:
    """Without the optional outputs that a kernel does not name."""
    outputs = {k: one for k, one in op.outputs.items() if k in named or not one.optional}
    if not op.forward and len(outputs) == len(op.outputs):
        return op
    shapes = [one.shape for one in outputs.values()]
    return replace(
        op,
        outputs=outputs,
        dropped=tuple(name for name in op.outputs if name not in outputs),
        forward=tuple(name for name in op.forward if name in outputs or name in op.inputs),
        # A weight's gradient is a sum over the rows.
        independent=tuple(s for s in op.independent if all(parse(s) in one for one in shapes)),
    )


def _incoming(op: Op, dtypes: Mapping[str, DType], among: Collection[str]) -> dict[str, Input]:
    found = {
        _free(op, name): Input(
            one.shape,
            domain=HALF_RANGE,  # as far as a loss is scaled for half precision
            role="gradient",
            optional=True,
            dtype=dtypes[name],
            keepdim=one.keepdim,
        )
        for name, one in op.outputs.items()
        if name in among and one.gradient and dtypes[name].is_float and not one.valid
    }
    if not found:
        raise ValueError(f"no gradient flows back through {', '.join(among)}")
    return found


def _gradients(op: Op, dtypes: Mapping[str, DType], names: Collection[str]) -> dict[str, Output]:
    if not names:
        raise ValueError("it has no input of floats, and so no gradient")
    return {_free(op, k): Output(op.inputs[k].shape, dtypes[k], optional=True) for k in names}


def _free(op: Op, name: str) -> str:
    if (taken := gradient_of(name)) in (*op.tensors, *op.sizes, *op.params, *op.let):
        raise ValueError(f"{taken} is the name of {name}'s gradient, but is taken; rename it")
    return taken

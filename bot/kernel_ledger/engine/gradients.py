"""The gradients of an op's reference: a formula, NumPy code, or torch code."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.core.floats import Array
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine import torch_code
from kernel_ledger.ops.formulas import Formula
from kernel_ledger.ops.model import Values, gradient_of
from kernel_ledger.ops.slopes import slope

if TYPE_CHECKING:
    from kernel_ledger.engine.reference import Reference


def gradients(reference: Reference, seen: Tensors, values: Values, own: Tensors) -> Tensors:
    """`own` are the results that the contract's code gave. The catalogue has the others."""
    op = reference.op
    incoming = op.incoming(seen)
    mine = {name: one for name, one in incoming.items() if name in own}
    rest = {name: one for name, one in incoming.items() if name not in own}
    parts = []
    if mine:
        parts.append(_of_own_code(reference, seen, values, mine, own))
    if rest:
        parts.append(_of_the_catalogue(reference, seen, values, rest))
    return {
        gradient_of(name): np.asarray(sum((one[name] for one in parts[1:]), parts[0][name]))
        for name in op.differentiated
    }


def _of_the_catalogue(
    reference: Reference, seen: Tensors, values: Values, incoming: Tensors
) -> Tensors:
    op, builtin = reference.op, reference.op.builtin
    if builtin is None:
        message = f"its reference gives no {', '.join(incoming)} to send a gradient back through"
        raise reference.contract.error(message, "op")
    names = reference.builtin_names(seen, values)
    if isinstance(builtin, Formula):
        return dict(_of_a_formula(builtin, names, op.differentiated, *incoming.values()))
    from kernel_ledger.ops.tracing import pull_back

    inputs = {name: seen[name] for name in op.differentiated}
    return pull_back(
        lambda traced: op.by_name(builtin({**names, **traced}), op.results), inputs, incoming
    )


def _of_a_formula(
    formula: Formula, names: Mapping[str, Any], inputs: list[str], incoming: Array
) -> Iterator[tuple[str, Array]]:
    for name in inputs:
        whole = incoming * slope(formula, names, name)
        # Where an operand was broadcast, its gradient is a sum.
        shape = np.shape(names[name])
        padded = (*[1] * (whole.ndim - len(shape)), *shape)
        spread = tuple(axis for axis, n in enumerate(padded) if n != whole.shape[axis])
        yield name, whole.sum(spread).reshape(shape) if spread else whole


def _of_own_code(
    reference: Reference, seen: Tensors, values: Values, incoming: Tensors, own: Tensors
) -> Tensors:
    op, function = reference.op, reference.op.reference
    assert function
    names = reference.names(seen, values)
    if op.arrays == "torch":
        return torch_code.run(reference.helpers, function, op, names, incoming)[1]
    from kernel_ledger.ops.tracing import pull_back

    def traced(call: Callable[[Mapping[str, Any]], Any], inputs: Tensors) -> Tensors:
        results = op.by_name(call({**names, **inputs}), own)
        for name in incoming:
            # Assignment through a view of a traced array does not reach the array.
            value, plain = getattr(results[name], "_value", results[name]), own[name]
            scale = np.abs(plain[np.isfinite(plain)]).max(initial=0)
            if not np.allclose(value, plain, 1e-6, 1e-6 * scale + 1e-9, equal_nan=True):
                raise CheckError(f"it gives another {name} while it is traced", file=function.path)
        return results

    inputs = {name: seen[name] for name in op.differentiated}
    try:
        return reference.helpers.around(
            function, lambda call: pull_back(lambda some: traced(call, some), inputs, incoming)
        )
    except CheckError as error:  # It has just run on the same values, untraced.
        problem = error.problem
        remedy = "rewrite that part, or write it in torch and say `arrays: torch` in the op"
        message = f"the gradient of {function.name} can't be found: {problem.message}; {remedy}"
        raise CheckError(message, file=problem.file, line=problem.line) from None

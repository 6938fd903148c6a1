"""How large the terms are that a gradient is the difference of, on rows too short to show it.

A norm's gradient is 0 on a row of one element, whatever comes in, so moving the inputs tells
nothing. But a kernel still rounds terms as large as d_out / |x|. The reference shows them once each
row is repeated a few times, and what comes in takes other signs.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from kernel_ledger.cases import costs
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.cases.sampling import Stream
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.reference import Reference

_TINY_ROW, _TIMES = 3, 4


def tiny_rows(reference: Reference, case: Case) -> list[str]:
    return sorted(size for size in costs.rows(reference.op, case) if case.sizes[size] <= _TINY_ROW)


def terms(reference: Reference, case: Case, seen: Tensors) -> Tensors:
    """By gradient, in no set shape. Nothing, if rows are not tiny or can't be repeated."""
    op, tiny = reference.op, tiny_rows(reference, case)
    roles = {name: op.inputs[name].role for name in seen}
    if not tiny or "gradient" not in roles.values() or "table" in roles.values():
        return {}
    wider = replace(
        case, sizes={k: n * (_TIMES if k in tiny else 1) for k, n in case.sizes.items()}
    )
    repeated = {}
    try:
        for name, tensor in seen.items():
            lengths = zip(op.shape(name, wider.values), tensor.shape, strict=True)
            array = tensor[np.ix_(*(np.arange(new) % old for new, old in lengths))]
            if roles[name] == "gradient":
                array = array * np.where(Stream("terms", name).unit(*array.shape) < 0.5, -1, 1)
            repeated[name] = array
        found = reference.expected(repeated, wider.values)
    except (CheckError, ValueError):  # It is no shape of this op's.
        return {}
    return {name: array for name, array in found.items() if op.is_gradient(name)}

"""What a shape costs, as far as a contract tells, and how long its author's sums are."""

from __future__ import annotations

import math
from collections.abc import Sequence

from kernel_ledger.cases.case import Case
from kernel_ledger.contracts.model import Contract
from kernel_ledger.ops.model import Op

_LAUNCH = 2**13  # elements that take as long as the smallest case does
PRODUCTS_AN_ELEMENT = 8  # An element is drawn, copied and judged, and a product is only summed.


def counts(contract: Contract, case: Case) -> list[int]:
    """The elements of each tensor."""
    return [math.prod(contract.op.shape(tensor, case.values)) for tensor in contract.dtypes]


def elements(contract: Contract, case: Case) -> int:
    return sum(counts(contract, case))


def cost(contract: Contract, case: Case) -> int:
    """In elements."""
    return _LAUNCH + elements(contract, case) + case.work // PRODUCTS_AN_ELEMENT


def sums_further(op: Op, case: Case, stated: Sequence[Case]) -> bool:
    """Whether a result may have more terms than it has in any of the `stated` cases."""
    ours, theirs = _summed(op, case), [_summed(op, one) for one in stated]
    if math.prod(ours.values()) > max(math.prod(one.values()) for one in theirs):
        return True
    return any(n > max(one.sizes[size] for one in stated) for size, n in ours.items())


def terms(op: Op, case: Case) -> int:
    """The most that one result may have."""
    return math.prod(_summed(op, case).values())


def _summed(op: Op, case: Case) -> dict[str, int]:
    names = rows(op, case) | op.gradient_sums
    return {k: n for k, n in case.sizes.items() if k in names and k not in op.independent}


def rows(op: Op, case: Case) -> set[str]:
    """The sizes that it works along. An op need not say that it sums a row, as a softmax does."""
    names = set(op.reduced_sizes(case.values))
    for tensor, one in op.inputs.items():
        names.update(*(one.shape[axis].names for axis in op.along(tensor, case.values)))
    return names.intersection(case.sizes).difference(op.independent)

"""Every op that a contract can name."""

from __future__ import annotations

from kernel_ledger.ops import (
    attention,
    elementwise,
    images,
    losses,
    moves,
    norms,
    ordering,
    products,
    quantized,
    reductions,
    rotary,
    sequences,
    softmax,
)
from kernel_ledger.ops.model import Op

CATALOGUE: dict[str, Op] = {}


def register(*ops: Op) -> None:
    for op in ops:
        if CATALOGUE.setdefault(op.name, op) is not op:
            raise ValueError(f"the catalogue has an op {op.name} already")


for _family in (
    *(elementwise, moves, reductions, ordering, norms, softmax, losses),
    *(products, quantized, rotary, attention, sequences, images),
):
    register(*_family.OPS)


def is_catalogued(op: Op) -> bool:
    """Whether its results are the catalogue's, and not a contract's own."""
    return not op.reference and op.name in CATALOGUE

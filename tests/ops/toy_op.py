"""A whole catalogue op. Importing this module is all that it takes to add it."""

from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.catalogue import register
from kernel_ledger.ops.model import HALF_RANGE, ROWS, Input, Op, Output, expressions, table


def _spread(x):
    return {"width": x.max(axis=-1) - x.min(axis=-1), "place": x.argmin(axis=-1)}


register(
    Op(
        "spread",
        {"x": Input(ROWS, domain=HALF_RANGE)},
        {"width": Output(expressions("rows")), "place": Output(expressions("rows"))},
        Builtin(_spread),
        reduced=("cols",),
        independent=("rows",),
        shapes=table("rows cols", (4, 512)),
        small={"rows": 3, "cols": 19},
    )
)

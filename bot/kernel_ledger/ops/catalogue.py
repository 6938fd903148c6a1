"""Every op that a contract can name."""

from __future__ import annotations

from kernel_ledger.ops.elementwise import ELEMENTWISE
from kernel_ledger.ops.reductions import REDUCTIONS
from kernel_ledger.ops.transformer import TRANSFORMER

CATALOGUE = {op.name: op for op in (*ELEMENTWISE, *REDUCTIONS, *TRANSFORMER)}

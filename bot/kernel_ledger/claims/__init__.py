"""The kinds of claim, one to a folder.

A folder's `__init__` is all that planning and reports need, and imports no NumPy. Its other
modules measure the claim, in a worker.
"""

from __future__ import annotations

from kernel_ledger.claims.base import Claim
from kernel_ledger.claims.baseline import Baseline
from kernel_ledger.claims.bit_stable import BitStable
from kernel_ledger.claims.guard import Guard
from kernel_ledger.claims.large import Large
from kernel_ledger.claims.memory import Memory
from kernel_ledger.claims.nans import Nans
from kernel_ledger.claims.normwise import Normwise
from kernel_ledger.claims.numeric import Numeric
from kernel_ledger.claims.parity import Parity
from kernel_ledger.claims.runs import Runs
from kernel_ledger.claims.speedup import Speedup
from kernel_ledger.claims.stress import Stress
from kernel_ledger.claims.views import Views

# In the order of a kernel's records.
KINDS: list[type[Claim]] = [
    Numeric,
    Normwise,
    Baseline,
    BitStable,
    Parity,
    Speedup,
    Guard,
    Runs,
    Memory,
    Stress,
    Views,
    Nans,
    Large,
]


def kind_of(name: str) -> type[Claim]:
    """A record that a later release wrote may bear a name that is unknown here."""
    return next((kind for kind in KINDS if name in kind.names), Claim)

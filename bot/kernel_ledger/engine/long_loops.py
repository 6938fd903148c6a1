"""A launch met the device's loop cap. Is its loop long, or does it never end?

No run can tell for certain. A loop counts as long only where something explains its length: the
case is large, or cases like it come near to the cap too.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kernel_ledger.backends.base import KernelError
from kernel_ledger.backends.loop_cap import CAP, CAPPED, Lowering
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.shapes import Cases

_TINY = 2**7  # Four loops over every pair of fewer elements stay under the cap,
_SMALL = 2**13  # and so do eight over each of these.
_SLOWER = 16  # how much longer a slow path, or unlucky values, may loop
_WITNESSES = 3


@dataclass(frozen=True)
class LongLoops:
    cases: Cases
    ends: Callable[[Case], bool]  # launches a case, and says whether it stayed under the cap
    lowered: Lowering | None

    def stated(self, case: Case) -> Exception:
        """Why the kernel can't be measured."""
        least = min([case, *self.cases.boundary], key=self._size)
        if self._size(least) < _TINY and not self.ends(least):
            return _endless(least, "which is tiny")
        remedy = "state smaller `cases` or measure on a GPU, unless a loop never ends at this size"
        return self.cases.contract.error(f"at {case.shape}, {CAPPED}; {remedy}", "cases")

    def check(self, case: Case, special: bool) -> None:
        """Raises unless the case may be left out. It is `special` if its values are not uniform."""
        size = self._size(case)
        ordinary = [Case(case.sizes, case.params, seed=case.seed)] if special else []
        if size < _TINY:
            raise _endless(case, "which is tiny")
        if self.cases.op.pointwise and any(map(self.ends, ordinary)):
            raise _endless(case, "where ordinary values end")
        if size < _SMALL:
            self._compare(case, [*ordinary, *self.cases.stated, *self.cases.boundary])

    def _compare(self, case: Case, others: Sequence[Case]) -> None:
        near = [one for one in others if self._size(one) <= 4 * _SMALL]
        near.sort(key=lambda one: (_growth(one, case), one.params != case.params, one.work))
        witnesses = list(itertools.islice(filter(self.ends, near), _WITNESSES))
        if not (witnesses and self.lowered):
            return
        # A loop may grow with the square of a size, as a simple sort's does.
        needed = int(CAP / _SLOWER / _growth(witnesses[0], case) ** 2)
        with self.lowered(needed):
            if all(map(self.ends, witnesses)):
                taken = f"fewer than {needed:,} do for ordinary values at {witnesses[0].shape}"
                raise _endless(case, f"though {taken}")

    def _size(self, case: Case) -> int:
        """A square matrix has more elements than the product of its op's sizes."""
        shapes = (self.cases.op.shape(name, case.values) for name in self.cases.contract.dtypes)
        return max(case.work, *map(math.prod, shapes))


def _growth(old: Case, new: Case) -> float:
    return math.prod(max(1, length / old.sizes[size]) for size, length in new.sizes.items())


def _endless(case: Case, why: str) -> KernelError:
    return KernelError(f"a loop seems never to end: {CAPPED} at {case.shape}, {why}")

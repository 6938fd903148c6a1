"""`baseline`: its worst error is within some times that of a torch function in the same dtypes.

The figure is that factor, once a rounding of the output is taken off the kernel's error.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import Field

from kernel_ledger.claims.base import Claim, Statement
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.fields import Positive
from kernel_ledger.core.includes import Function
from kernel_ledger.core.scope import function
from kernel_ledger.core.validation import Keys, at

if TYPE_CHECKING:
    from kernel_ledger.contracts.loosening import Change
    from kernel_ledger.contracts.model import Contract

NAME = "baseline"


class BaselineKeys(Keys):
    within: Positive = Field(2, description="How many times the function's error it may have.")
    of: str | None = Field(None, description="A torch function; by default the op's reference.")


@dataclass(frozen=True, kw_only=True)
class Baseline(Claim):
    of: Function
    output: str

    names = (NAME,)
    keys = {NAME: (BaselineKeys | None, "The worst error, beside a torch function's.")}
    judge = f"{__name__}.judge:BaselineJudge"

    @classmethod
    def read(cls, statement: Statement) -> Iterator[Claim]:
        if not (keys := statement.claims[NAME]):
            return
        op, outputs = statement.contract.op, statement.compared_floats
        with at(NAME):
            of = function(keys.of) if keys.of else op.reference if op.arrays == "torch" else None
            if not of:
                raise ValueError("the op has no torch reference; add `of`, as refs.py:fn")
            if not outputs:
                raise ValueError("it has no output of floats to compare; drop this claim")
        for name in outputs:
            yield cls(NAME, keys.within, name if outputs[1:] else None, of=of, output=name)

    def bounded(self, kernels: Mapping[str, Contract]) -> tuple[str, ...]:
        return (self.output,)

    def share_of_the_whole(self, output: str, dtype: DType) -> float | None:
        return 2 * self.bound * dtype.roundoff if output == self.output else None

    def weakened(self, change: Change) -> str | None:
        claims = (claim for claim in change.new.claims if isinstance(claim, Baseline))
        if not (later := next((one for one in claims if one.output == self.output), None)):
            return self.removed
        if change.code_differs([self.of], [later.of]):
            return f"the code of the baseline changed ({later.of})"
        return self.raised(later.bound)

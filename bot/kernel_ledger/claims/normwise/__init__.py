"""`max_normwise`: in each case, the error's 2-norm over the reference's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kernel_ledger.claims.base import Claim, Statement
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.fields import Bounds
from kernel_ledger.core.scope import known
from kernel_ledger.core.validation import at

if TYPE_CHECKING:
    from kernel_ledger.contracts.loosening import Change
    from kernel_ledger.contracts.model import Contract

NAME = "max_normwise"


@dataclass(frozen=True, kw_only=True)
class Normwise(Claim):
    outputs: tuple[str, ...]

    names = (NAME,)
    keys = {NAME: (Bounds | None, "The worst ‖out − ref‖₂ / ‖ref‖₂ of a case.")}
    judge = f"{__name__}.judge:NormwiseJudge"

    @classmethod
    def read(cls, statement: Statement) -> Iterator[Claim]:
        compared = statement.compared_floats
        for name, bound in sorted((statement.claims[NAME] or {}).items()):
            with at(NAME, name):
                outputs = compared if name == "*" else (known("float output", name, compared),)
                if not outputs:
                    raise ValueError("it has no output of floats to compare; drop this claim")
                if bound >= 1:
                    raise ValueError("an all-zero output would meet this; claim less than 1")
            yield cls(NAME, bound, None if name == "*" else name, outputs=outputs)

    def bounded(self, kernels: Mapping[str, Contract]) -> tuple[str, ...]:
        return self.outputs

    def share_of_the_whole(self, output: str, dtype: DType) -> float | None:
        return self.bound if output in self.outputs else None

    def weakened(self, change: Change) -> str | None:
        later = [claim for claim in change.new.claims if isinstance(claim, Normwise)]
        bounds = [[c.bound for c in later if output in c.outputs] for output in self.outputs]
        return self.raised(max(map(min, bounds))) if all(bounds) else self.removed

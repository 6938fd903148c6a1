"""`parity`: it agrees with another kernel on the same inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from kernel_ledger.claims.base import Claim, Statement
from kernel_ledger.claims.comparing import Comparing
from kernel_ledger.claims.numeric import numeric_claims
from kernel_ledger.core.fields import Bound, Positive
from kernel_ledger.core.validation import Keys, Mistake, at, expected, one_or_more

if TYPE_CHECKING:
    from kernel_ledger.contracts.loosening import Change
    from kernel_ledger.contracts.model import Contract
    from kernel_ledger.contracts.revision import Hasher
    from kernel_ledger.ledger.records import Record

_ABSOLUTE = ", absolute"
_TRANSCENDENTAL = re.compile(
    r"\b(?:__[fd]?|h2?)?"
    r"(?:exp(?:2|10|m1)?|log(?:2|10|1p)?|pow|a?(?:sin|cos|tan)h?|atan2|(?:sin|cos|sincos)pi|sincos"
    r"|erfc?(?:x|inv)?|normcdf(?:inv)?|[lt]gamma|r?(?:sqrt|cbrt|hypot)|inverse[Ss]qrt"
    r"|length|distance|normalize)f?(?:_r[nzud]|_approx)?\s*\("
    r"|\b(?:ex2|lg2|sin|cos|tanh|r?sqrt)\.(?:approx|r[nzmp])\b"
)


class ParityKeys(Keys):
    other: str = Field(alias="with", description="The kernel to agree with.")
    max_distance: Annotated[Literal["auto"] | Bound, expected("auto or a count")] | None = None
    absolute_below: Positive | None = None


@dataclass(frozen=True, kw_only=True)
class Parity(Comparing):
    absolute: bool = False  # a strict bound on the difference, not a count of bit patterns
    auto: bool = False  # the bound follows from what the sources call

    names = ("parity",)
    keys = {
        "parity": (Annotated[list[ParityKeys], one_or_more(ParityKeys)], "Kernels to agree with.")
    }
    judge = f"{__name__}.judge:ParityJudge"

    @classmethod
    def read(cls, statement: Statement) -> Iterator[Claim]:
        for index, keys in enumerate(statement.claims["parity"] or ()):
            other, distance, below = keys.other, keys.max_distance, keys.absolute_below
            if below is not None and distance is not None:
                with at("parity", index):
                    raise Mistake(
                        "give `max_distance` or `absolute_below`; for both, list two parity claims"
                    )
            if below is not None:
                yield cls("parity", below, other + _ABSOLUTE, other=other, absolute=True)
            elif distance is None or distance == "auto":
                yield cls("parity", 0.0, other, other=other, auto=True)
            else:
                yield cls("parity", distance, other, other=other)

    def linked(self, contract: Contract, kernels: Mapping[str, Contract], hasher: Hasher) -> Claim:
        super().linked(contract, kernels, hasher)
        other, outputs = kernels[self.other], contract.op.outputs
        if not self.absolute and any(contract.dtypes[k] != other.dtypes[k] for k in outputs):
            message = f"{other.name} gives another dtype, so bit patterns don't compare"
            raise contract.error(f"{message}; use absolute_below", "parity")
        if not self.auto:
            return self
        return replace(self, bound=_auto_distance(contract, other, hasher), auto=False)

    def bounded(self, kernels: Mapping[str, Contract]) -> list[str]:
        return [name for claim in numeric_claims(kernels[self.other]) for name in claim.outputs]

    def holds(self, measured: float | None) -> bool:
        return super().holds(measured) and not (self.absolute and measured == self.bound)

    def weakened(self, change: Change) -> str | None:
        later = self._later(change)
        return self.raised(later.bound) if later else self.removed

    def carried(self, change: Change) -> Claim | None:
        later = self._later(change)
        return later and replace(later, bound=max(self.bound, later.bound))

    def _later(self, change: Change) -> Parity | None:
        same = change.renamed(self.other), self.absolute
        claims = (claim for claim in change.new.claims if isinstance(claim, Parity))
        return next((claim for claim in claims if (claim.other, claim.absolute) == same), None)

    @classmethod
    def worded_bound(cls, record: Record) -> str:
        usual = super().worded_bound(record)
        return usual.replace("≤", "<") if (record.subject or "").endswith(_ABSOLUTE) else usual


def _auto_distance(contract: Contract, other: Contract, hasher: Hasher) -> float:
    if not any(contract.dtypes[output].is_float for output in contract.op.outputs):
        return 0.0
    texts = []
    for one in (contract, other):
        code = one.code
        if not code.backend.shows_calls(code):
            message = f"`auto` can't tell what {code.sources[0]} calls; give max_distance a number"
            raise contract.error(message, "parity")
        texts += [code.backend.code_of(hasher.tree.text(p) or "") for p in hasher.sources(one)]
    return 128.0 if any(_TRANSCENDENTAL.search(text) for text in texts) else 4.0

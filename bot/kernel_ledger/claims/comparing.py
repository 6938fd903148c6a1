"""What the claims that hold one kernel against another have in common."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kernel_ledger.claims.base import Claim
from kernel_ledger.core.problems import unknown

if TYPE_CHECKING:
    from kernel_ledger.contracts.model import Contract
    from kernel_ledger.contracts.revision import Hasher


@dataclass(frozen=True, kw_only=True)
class Comparing(Claim):
    other: str

    @property
    def others(self) -> tuple[str, ...]:
        return (self.other,)

    def linked(self, contract: Contract, kernels: Mapping[str, Contract], hasher: Hasher) -> Claim:
        other = kernels.get(self.other)
        if other is None:
            raise contract.error(unknown("kernel", self.other, kernels), self.name)
        if other is contract:
            raise contract.error("a kernel can't be compared with itself; name another", self.name)
        if _operands(contract) != _operands(other):
            message = f"{other.name} has other tensors than this kernel, so they can't be compared"
            raise contract.error(message, self.name)
        return self


def _operands(contract: Contract) -> object:
    op = contract.op
    inputs = {name for name in contract.inputs if op.inputs[name].role != "table"}
    return {name: op.tensors[name].shape for name in (*inputs, *op.outputs)}

"""From a kernel's keys to its claims, those that every kernel makes included."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from kernel_ledger.claims import KINDS
from kernel_ledger.claims.base import Claim, Statement
from kernel_ledger.contracts.model import Contract
from kernel_ledger.contracts.revision import Hasher
from kernel_ledger.contracts.schema import KernelKeys
from kernel_ledger.core.scope import Scope
from kernel_ledger.core.validation import Mistake


def resolve_claims(keys: KernelKeys, contract: Contract, scope: Scope) -> tuple[Claim, ...]:
    stated = {key: getattr(keys.claims, key, None) for kind in KINDS for key in kind.keys}
    statement = Statement(stated, keys, contract, scope)
    claims: dict[str, Claim] = {}
    for claim in (claim for kind in KINDS for claim in _read(kind, statement)):
        if claims.setdefault(claim.label, claim) is not claim:
            raise Mistake(f"{claim.label} is claimed twice; keep one", "claims", claim.name)
    return tuple(claims.values())


def _read(kind: type[Claim], statement: Statement) -> list[Claim]:
    try:
        return list(kind.read(statement))
    except ValueError as error:
        path = error.path if isinstance(error, Mistake) else ()
        above = (
            () if path and path[0] in (*kind.kernel_keys, *KernelKeys.model_fields) else ("claims",)
        )
        raise Mistake(str(error), *above, *path) from None


def link(contract: Contract, kernels: Mapping[str, Contract], hasher: Hasher) -> Contract:
    """Check what a contract says of other kernels, and work out the bounds that rest on them."""
    linked = tuple(claim.linked(contract, kernels, hasher) for claim in contract.claims)
    bounded = {output for claim in linked for output in claim.bounded(kernels)}
    for output in (output for output in contract.op.outputs if output not in bounded):
        raise contract.error(
            f"nothing bounds the error of {output}; claim max_absolute, max_relative, max_ulp, "
            "max_normwise or baseline, or parity with a kernel that does",
            "claims",
        )
    return replace(contract, claims=linked) if contract.others else contract

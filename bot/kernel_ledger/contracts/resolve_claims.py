"""From a kernel's keys to its claims, those that every kernel makes included."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from kernel_ledger.contracts import claims
from kernel_ledger.contracts.claim_keys import ClaimKeys, GuardKeys, ParityKeys
from kernel_ledger.contracts.claims import Claim, Guard, Numeric, Parity, Speedup
from kernel_ledger.contracts.model import Contract
from kernel_ledger.contracts.revision import Hasher
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.problems import unknown
from kernel_ledger.core.scope import Scope, function, known
from kernel_ledger.core.validation import Mistake, at

_TRANSCENDENTAL = re.compile(
    r"\b(?:__[fd]?|h2?)?"
    r"(?:exp(?:2|10|m1)?|log(?:2|10|1p)?|pow|a?(?:sin|cos|tan)h?|atan2|(?:sin|cos|sincos)pi|sincos"
    r"|erfc?(?:x|inv)?|normcdf(?:inv)?|[lt]gamma|r?(?:sqrt|cbrt|hypot)|inverseSqrt"
    r"|length|distance|normalize)f?(?:_r[nzud]|_approx)?\s*\("
    r"|\b(?:ex2|lg2|sin|cos|tanh|r?sqrt)\.(?:approx|r[nzmp])\b"
)


def resolve_claims(
    keys: ClaimKeys, outputs: Mapping[str, DType], scope: Scope
) -> tuple[Claim, ...]:
    numeric = list(_numeric(keys, outputs))
    stated: list[Claim] = [*numeric, *([claims.BIT_STABLE] if keys.bit_stable else [])]
    for index, parity in enumerate(keys.parity):
        with at("parity", index):
            stated.append(_parity(parity))
    for index, speedup in enumerate(keys.speedup):
        with at("speedup", index):
            sizes = scope.optional(speedup.sizes, "sizes")
            # Numbered rather than named by its sizes, which have many spellings.
            again = sum(earlier.over == speedup.over for earlier in keys.speedup[:index])
            subject = f"{speedup.over}, {again + 1}" if again else speedup.over
            stated.append(
                Speedup("speedup", speedup.at_least, subject, other=speedup.over, sizes=sizes)
            )
    if keys.guard:
        with at("guard"):
            stated.append(_guard(keys.guard))
    labels = [claim.label for claim in stated]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise Mistake(f"{repeated[0]} is claimed twice; keep one", "parity")
    return (*stated, claims.RUNS, claims.MEMORY, claims.STRESS)


def _numeric(keys: ClaimKeys, outputs: Mapping[str, DType]) -> Iterator[Numeric]:
    unclaimed = set(outputs)
    for metric in claims.METRICS:
        for output, bound in sorted((getattr(keys, metric) or {}).items()):
            with at(metric, output):
                covered = tuple(outputs) if output == "*" else (known("output", output, outputs),)
            unclaimed.difference_update(covered)
            yield Numeric(metric, bound, None if output == "*" else output, outputs=covered)
    # Integers must be exact whatever is claimed, and need a record that says so.
    for output in sorted(name for name in unclaimed if not outputs[name].is_float):
        yield Numeric("max_absolute", 0.0, output if len(outputs) > 1 else None, outputs=(output,))


def _parity(keys: ParityKeys) -> Parity:
    other, distance = keys.other, keys.max_distance
    if keys.absolute_below is None:
        if distance is None or distance == "auto":
            return Parity("parity", 0.0, other, other=other, auto=True)
        return Parity("parity", distance, other, other=other)
    if distance is not None:
        raise Mistake("give `max_distance` or `absolute_below`; for both, list two parity claims")
    return Parity("parity", keys.absolute_below, f"{other}, absolute", other=other, absolute=True)


def _guard(keys: GuardKeys) -> Guard:
    with at("enabled"):
        enabled = Scope(["cc"]).read(keys.enabled)
    warmup = function(keys.warmup) if keys.warmup else None
    return Guard("guard", 0.0, check=function(keys.check), enabled=enabled, warmup=warmup)


def link(contract: Contract, contracts: Mapping[str, Contract], hasher: Hasher) -> Contract:
    """Check what a contract says of other kernels, and work out its `auto` bounds."""
    linked = []
    for claim in contract.claims:
        if isinstance(claim, Parity | Speedup):
            other = _other(contract, claim, contracts)
            if isinstance(claim, Parity) and claim.auto:
                claim = replace(claim, bound=_auto_distance(contract, other, hasher), auto=False)
        linked.append(claim)

    vouching = [contract, *(contracts[c.other] for c in linked if isinstance(c, Parity))]
    claimed = {output for one in vouching for claim in one.numeric for output in claim.outputs}
    for output in (output for output in contract.op.outputs if output not in claimed):
        raise contract.error(
            f"nothing bounds the error of {output}; claim max_absolute, max_relative or max_ulp, "
            "or parity with a kernel that does",
            "claims",
        )
    return replace(contract, claims=tuple(linked)) if contract.others else contract


def _other(
    contract: Contract, claim: Parity | Speedup, contracts: Mapping[str, Contract]
) -> Contract:
    other = contracts.get(claim.other)
    if other is None:
        raise contract.error(unknown("kernel", claim.other, contracts), claim.name)
    if other is contract:
        raise contract.error("a kernel can't be compared with itself; name another", claim.name)

    def operands(one: Contract) -> object:
        inputs = {name for name in one.inputs if one.op.inputs[name].role != "table"}
        return {name: one.op.tensors[name].shape for name in (*inputs, *one.op.outputs)}

    if operands(contract) != operands(other):
        message = f"{other.name} has other tensors than this kernel, so they can't be compared"
        raise contract.error(message, claim.name)
    outputs = contract.op.outputs
    alike = all(contract.dtypes[name] == other.dtypes[name] for name in outputs)
    if isinstance(claim, Parity) and not claim.absolute and not alike:
        message = (
            f"{other.name} gives another dtype, so bit patterns don't compare; use absolute_below"
        )
        raise contract.error(message, "parity")
    return other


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

"""Claims from a measurement: round numbers with headroom, and none that a wrong kernel meets."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kernel_ledger.contracts.model import Contract
from kernel_ledger.draft.document import Keys, Node, Value
from kernel_ledger.ledger.records import Record

_METRICS = ("max_absolute", "max_relative")
ANY_CLAIM: Keys = {"claims": {"max_absolute": Value("0")}}  # for a draft that is not judged
_STABLE: Keys = {"bit_stable": Value("true")}


@dataclass(frozen=True)
class Limits:
    """For one metric."""

    tightest: float  # below this, another sound device would miss the claim
    usual: float | None  # None where it depends on the size of the results
    loosest: float  # above this, it would pass a kernel of another op

    def proposal(self, measured: float, headroom: float) -> float | None:
        if not measured <= max(self.usual or 0, self.loosest / 2):
            return None
        return min(max(round_up(measured * headroom), self.tightest), self.loosest)


class Claims:
    def __init__(self, contract: Contract) -> None:
        dtype, op = contract.dtypes["out"], contract.op
        narrow = dtype.is_float and dtype.bits < 32
        # A narrow result's error is its last rounding, which is the same on every device.
        self.headroom = 2 if narrow else 4
        self.limits = _limits(contract, narrow)
        # Probabilities are far below 1, and with a floor of 1 a wrong row would pass.
        self.floor: Keys = {}
        if op.relative_floor:
            floor = _text(max(op.relative_floor, 1e-3) if narrow else op.relative_floor)
            self.floor = {"relative_floor": Value(floor, "the results are far below 1")}

    @property
    def tightest(self) -> Keys:
        """`stress` is bounded by the claims, so what passes it under these passes under any."""
        return self._keys({m: Value(_text(one.tightest)) for m, one in self.limits.items()}, True)

    @property
    def usual(self) -> Keys:
        bounds = {m: one.usual for m, one in self.limits.items()}
        note = "the op's usual claim"
        return self._keys({m: Value(_text(b), note) for m, b in bounds.items() if b is not None})

    def proposed(self, records: Sequence[Record]) -> Keys | None:
        """None where the errors are too large to be rounding."""
        found = {record.claim: record for record in records}
        bounds = {}
        for metric, limits in self.limits.items():
            measured = found[metric].measured
            bound = None if measured is None else limits.proposal(measured, self.headroom)
            if bound is None or measured is None:
                return None
            note = f"measured {_text(measured, 2)}"
            if limits.usual is not None and measured > limits.usual:
                note += f", though most kernels of this op stay within {_text(limits.usual)}"
            bounds[metric] = Value(_text(bound), note)
        return self._keys(bounds, stable=found["bit_stable"].result == "pass")

    def _keys(self, bounds: Mapping[str, Node], stable: bool = False) -> Keys:
        return {**self.floor, "claims": {**bounds, **(_STABLE if stable else {})}}


def round_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    if not value:
        return 0.0
    power = math.floor(math.log10(value))
    return next(bound for n in (1, 2, 5, 10, 20) if (bound := float(f"{n}e{power}")) >= value)


def _limits(contract: Contract, narrow: bool) -> dict[str, Limits]:
    dtype, usual = contract.dtypes["out"], contract.op.claim or (1e-5, 1e-5)
    if not dtype.is_float or (not any(usual) and len(set(contract.dtypes.values())) == 1):
        return dict.fromkeys(_METRICS, Limits(0, 0, 0))
    if not narrow:
        tightest = round_up(16 * dtype.roundoff)
        bounds = [bound or 1e-5 for bound in usual]
        return {
            m: Limits(tightest, b, round_up(9 * b)) for m, b in zip(_METRICS, bounds, strict=True)
        }
    rounding = round_up(2 * dtype.roundoff)
    return {
        "max_absolute": Limits(rounding / 100, None, math.inf),
        "max_relative": Limits(rounding, max(rounding, usual[1]), max(rounding, 1e-2)),
    }


def _text(value: float, digits: int = 1) -> str:
    if not value or value >= 0.1:
        return f"{value:.3g}"
    fraction, power = f"{value:.{digits - 1}e}".split("e")
    return f"{fraction.removesuffix('.0')}e{int(power)}"

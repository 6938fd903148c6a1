"""A case: sizes, parameters and a family of inputs. Its label is enough to make it again."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.document import scalar
from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.ops.model import Op, Values

UNIFORM = "uniform"


@dataclass(frozen=True)
class Case:
    sizes: Mapping[str, int]
    params: Values = field(default_factory=dict)
    family: str = UNIFORM
    part: int = 0  # of a family that one launch can't hold
    seed: int = 0
    point: Mapping[str, float] = field(
        default_factory=dict
    )  # inputs that hold one value throughout
    # What sets a claim's own case apart, such as a layout. It does not change the inputs' seed.
    variant: Mapping[str, str] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, Any]:
        return {**self.sizes, **self.params}

    @property
    def work(self) -> int:
        return math.prod(self.sizes.values())

    def key(self, op: Op, tensor: str) -> tuple[object, ...]:
        """What seeds one of its inputs."""
        return op.name, tensor, sorted(self.sizes.items()), self.family, self.seed

    @property
    def shape(self) -> str:
        return " ".join(f"{name}={length}" for name, length in self.sizes.items())

    @property
    def label(self) -> str:
        """One word that a shell leaves alone."""
        point = {name: _exact(value) for name, value in self.point.items()}
        rest = {
            "family": self.family != UNIFORM and self.family,
            "part": self.part,
            "seed": self.seed,
            **self.variant,
        }
        shown = {name: _spelled(value) for name, value in self.values.items()}
        pairs = {**shown, **point, **{f"@{key}": value for key, value in rest.items() if value}}
        return ",".join(f"{key}={value}" for key, value in pairs.items())

    @classmethod
    def parse(cls, label: str, contract: Contract) -> Case:
        """Sizes and parameters that the label leaves out are those of the contract's first case."""
        op = contract.op
        pairs = dict(item.partition("=")[::2] for item in label.replace(",", " ").split())
        family = pairs.pop("@family", UNIFORM)
        marks = [f"@{key}" for claim in contract.claims for key in claim.variants]
        variant = {key[1:]: pairs.pop(key) for key in marks if key in pairs}
        known = [*op.sizes, *contract.params, *contract.inputs, "@part", "@seed", *marks]
        values = dict(contract.cases[0])
        for key, text in pairs.items():
            if key not in known:
                raise CheckError(f"--case: {unknown('name', key, known)}")
            if text in (words := _words(contract, key)):
                values[key] = words[text]
                continue
            value = scalar({"inf": ".inf", "-inf": "-.inf", "nan": ".nan"}.get(text, text))
            counts = key in op.sizes or key.startswith("@")
            if not isinstance(value, int if counts else Number) or (key in op.sizes and value < 1):
                wanted = " or ".join(["a count" if counts else "a number", *words])
                raise CheckError(f"--case: {key}={text} is not {wanted}")
            values[key] = value
        sizes = {size: int(values[size]) for size in op.sizes}
        params = {k: values.get(k, tried[0](sizes)) for k, tried in contract.params.items()}
        point = {name: values[name] for name in contract.inputs if name in values}
        part, seed = (int(values.get(key, 0)) for key in ("@part", "@seed"))
        return cls(sizes, params, family, part, seed, point, variant)


def _spelled(value: Number | str | None) -> str:
    if isinstance(value, str):
        return quote(value, safe="").replace("~", "%7E")
    return "null" if value is None else str(value).lower()


def _words(contract: Contract, name: str) -> dict[str, str | None]:
    """The values of a parameter that are no numbers, by their spelling."""
    tried: list[Any] = [value(contract.cases[0]) for value in contract.params.get(name, ())]
    tried += [case[name] for case in contract.cases if name in case]
    return {_spelled(value): value for value in tried if not isinstance(value, Number)}


def _exact(value: float) -> str:
    if isinstance(value, int) or not math.isfinite(value):
        return str(value)
    fraction, exponent = value.hex().split("p")
    return f"{fraction.rstrip('0').rstrip('.')}p{exponent}"

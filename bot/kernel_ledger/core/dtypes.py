"""The element types of tensors. Nothing here imports NumPy until an array is wanted."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import numpy as np

Number = bool | int | float


@dataclass(frozen=True)
class DType:
    name: str
    numpy_name: str
    kind: Literal["float", "int", "uint", "bool"]
    bits: int
    fraction_bits: int = 0
    min_exponent: int = 0
    largest: float = 1
    has_infinity: bool = False

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        return self.bits // 8

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def lowest(self) -> float:
        return {"float": -self.largest, "int": -self.largest - 1}.get(self.kind, 0)

    @property
    def smallest_normal(self) -> float:
        return math.ldexp(1, self.min_exponent)

    @property
    def roundoff(self) -> float:
        """The unit roundoff u: the largest relative error of one rounding."""
        return math.ldexp(1, -self.fraction_bits - 1) if self.is_float else 0.0

    @property
    def numpy(self) -> np.dtype[Any]:
        import numpy as np

        if self.numpy_name.startswith(("bfloat", "float8")):
            import ml_dtypes  # noqa: F401  (it teaches NumPy their names)
        return np.dtype(self.numpy_name)

    def scalar(self, value: Number) -> Number:
        """`value` as this type's kind of Python number. Raises ValueError if it doesn't fit."""
        infinite = self.has_infinity and abs(value) == math.inf
        if not (self.lowest <= value <= self.largest or infinite):
            raise ValueError(f"{value} does not fit in {self}")
        if self.is_float:
            return float(value)
        if value != int(value):
            raise ValueError(f"{value} is not a whole number, as {self} needs; use ceil() or //")
        return bool(value) if self.kind == "bool" else int(value)


def _float(name: str, numpy_name: str, exponent_bits: int, fraction_bits: int) -> DType:
    bias = 2 ** (exponent_bits - 1) - 1
    largest = math.ldexp(2 - 2.0**-fraction_bits, bias)
    bits = 1 + exponent_bits + fraction_bits
    return DType(name, numpy_name, "float", bits, fraction_bits, 1 - bias, largest, True)


_WIDTHS = (8, 16, 32, 64)

DTYPES = {
    dtype.name: dtype
    for dtype in (
        _float("f64", "float64", 11, 52),
        _float("f32", "float32", 8, 23),
        _float("f16", "float16", 5, 10),
        _float("bf16", "bfloat16", 8, 7),
        _float("f8e5m2", "float8_e5m2", 5, 2),
        # It spends its top exponent on numbers, so it has no infinity.
        DType("f8e4m3", "float8_e4m3fn", "float", 8, 3, -6, 448.0),
        *(DType(f"i{n}", f"int{n}", "int", n, largest=2 ** (n - 1) - 1) for n in _WIDTHS),
        *(DType(f"u{n}", f"uint{n}", "uint", n, largest=2**n - 1) for n in _WIDTHS),
        DType("bool", "bool", "bool", 8),
    )
}
F32 = DTYPES["f32"]
F64 = DTYPES["f64"]

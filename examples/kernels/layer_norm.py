"""What layer_norm.wgsl should compute."""

import numpy as np
from numpy.typing import NDArray

F64 = NDArray[np.float64]


def reference(x: F64, weight: F64, bias: F64, eps: float) -> dict[str, F64]:
    mean = x.mean(axis=1)
    rstd = 1 / np.sqrt(x.var(axis=1) + eps)
    out = (x - mean[:, None]) * rstd[:, None] * weight + bias
    return {"out": out, "mean": mean, "rstd": rstd}

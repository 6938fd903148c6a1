"""A state-space layer's causal convolution and scan, laid out as in Mamba."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from kernel_ledger.core.expressions import parse
from kernel_ledger.core.intervals import between, within
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.lazy import np
from kernel_ledger.ops.model import (
    FLAG,
    HALF_RANGE,
    Input,
    Op,
    Output,
    expressions,
    table,
)

if TYPE_CHECKING:
    from kernel_ledger.core.floats import Array


def _causal_conv1d(x: Array, weight: Array, bias: Array | None, silu: bool) -> Array:
    seq, width = x.shape[-1], weight.shape[-1]
    padded = np.pad(x, ((0, 0), (0, 0), (width - 1, 0)))
    out: Any = sum(padded[..., tap : tap + seq] * weight[:, tap, None] for tap in range(width))
    out = out if bias is None else out + bias[:, None]
    # As a tanh, whose gradient has no overflow to meet.
    return out * (1 + np.tanh(out / 2)) / 2 if silu else out


def _ssm_scan(
    x: Array, b: Array, c: Array, dt: Array, a: Array, d: Array | None, state_in: Array | None
) -> dict[str, Array]:
    """h ← exp(dt·a)·h + dt·b·x, and out = c·h + d·x. Each pass doubles the steps that h has met."""
    decay = np.exp(dt[:, :, None] * a[:, :, None])
    h = (dt * x)[:, :, None] * b[:, None]
    if state_in is not None:
        h = np.concatenate([h[..., :1] + decay[..., :1] * state_in[..., None], h[..., 1:]], -1)
    for lag in (2**n for n in range((x.shape[-1] - 1).bit_length())):
        h = np.concatenate([h[..., :lag], h[..., lag:] + decay[..., lag:] * h[..., :-lag]], -1)
        decay = np.concatenate([decay[..., :lag], decay[..., lag:] * decay[..., :-lag]], -1)
    out = (h * c[:, None]).sum(axis=2)
    return {"out": out if d is None else out + d[:, None] * x, "state_out": h[..., -1]}


_SEQUENCES = expressions("batch", "channels", "seq")
_BY_CHANNEL = Input(expressions("channels"), role="weight", optional=True)
_PROJECTED = Input(expressions("batch", "state", "seq"), domain=within(100))
_STATE = expressions("batch", "channels", "state")

OPS = (
    Op(
        "causal_conv1d",
        {
            "x": Input(_SEQUENCES, domain=HALF_RANGE),
            "weight": Input(expressions("channels", "width"), role="weight"),
            "bias": _BY_CHANNEL,
        },
        {"out": Output(_SEQUENCES)},
        Builtin(_causal_conv1d),
        reduced=("width",),
        independent=("batch", "channels"),
        params={"silu": FLAG},
        requires=parse("width <= 16"),
        shapes=table(
            "batch channels width seq", (1, 1024, 4, 1), (2, 256, 4, 21), (1, 64, 4, 1024)
        ),
        small={"batch": 2, "channels": 3, "width": 4, "seq": 19},
        hard=table("batch channels width seq", (2, 6, 4, 7), (2, 6, 4, 301)),
        claim=(1e-5, 1e-5),
    ),
    Op(
        "ssm_scan",
        {
            "x": Input(_SEQUENCES, domain=within(100)),
            "b": _PROJECTED,
            "c": _PROJECTED,
            "dt": Input(_SEQUENCES, between(0.001, 0.25), role="weight"),
            "a": Input(expressions("channels", "state"), between(-8, -0.05), role="weight"),
            "d": _BY_CHANNEL,
            "state_in": Input(_STATE, role="weight", optional=True),
        },
        {"out": Output(_SEQUENCES), "state_out": Output(_STATE, optional=True)},
        Builtin(_ssm_scan),
        reduced=("state", "seq"),
        independent=("batch", "channels"),
        shapes=table("batch channels state seq", (1, 512, 16, 1), (2, 64, 16, 21), (1, 8, 16, 512)),
        small={"batch": 2, "channels": 3, "state": 4, "seq": 7},
        hard=table("batch channels state seq", (2, 3, 4, 7), (1, 3, 4, 131)),
        claim=(1e-4, 1e-4),
    ),
)

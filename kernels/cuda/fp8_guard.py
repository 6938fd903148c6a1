"""Where the FP8 prefill kernel may run: Ada and Hopper."""

from collections.abc import Callable

WARMUP_SIZE = 64  # one tile


def check(cc: int) -> bool:
    """Below 8.9 there are no FP8 tensor cores, and from 10.0 up the kernel is not supported."""
    return 89 <= cc < 100


def warmup(cc: int, launch: Callable[..., object]) -> None:
    """Load the kernel before the first request.

    A launch on an unsupported device can poison the context for all later work, so the warm-up
    obeys the same check as the dispatcher.
    """
    if check(cc):
        launch(m=WARMUP_SIZE, n=WARMUP_SIZE, k=WARMUP_SIZE)

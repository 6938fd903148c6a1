"""Keeping a reference within bounds. What one costs can't be read off its op."""

from __future__ import annotations

import resource
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kernel_ledger.core.problems import CheckError

_MOST_BYTES = 1900 * 10**6  # that a worker may hold

# How CUDA refuses a grid or a block, in the words of Triton, torch and CuPy.
PAST_A_LAUNCH_LIMIT = (
    r"invalid configuration argument|(\[CUDA\]|CUDA error): invalid argument"
    r"|CUDA_ERROR_INVALID_VALUE|signed integer is greater than maximum"
)


class OverBudgetError(Exception):
    """Its text is the reason."""


class _Late(BaseException):
    """So that a reference's own `except Exception` lets it through."""


@contextmanager
def within_budget(seconds: float) -> Iterator[None]:
    """`seconds` are the processor's, so a busy machine leaves out no more than an idle one."""
    mapped, resident = map(int, Path("/proc/self/statm").read_text().split()[:2])
    limits = resource.getrlimit(resource.RLIMIT_AS)
    most = (mapped - resident) * resource.getpagesize() + _MOST_BYTES
    late = False

    def interrupt(*_: object) -> None:
        nonlocal late
        late = True
        raise _Late

    handler = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        try:
            resource.setrlimit(
                resource.RLIMIT_AS, (min(n for n in (most, *limits) if n > 0), limits[1])
            )
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            resource.setrlimit(resource.RLIMIT_AS, limits)
            signal.signal(signal.SIGVTALRM, handler)
    except (_Late, MemoryError, CheckError) as error:
        if late:
            raise OverBudgetError(f"its reference takes over {seconds:g} s") from None
        if isinstance(error, MemoryError) or is_out_of_memory(str(error)):
            raise OverBudgetError("its reference would take over 2 GB") from None
        raise OverBudgetError(str(error)) from None


def is_out_of_memory(message: str) -> bool:
    """As NumPy, CuPy and torch say it. Only the words leave a kernel's process."""
    return "MemoryError" in message or "can't allocate memory" in message

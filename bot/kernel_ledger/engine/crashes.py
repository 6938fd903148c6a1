"""A process that dies in a contract's own Python is an error, and no failure of the kernel."""

from __future__ import annotations

from pathlib import Path

from kernel_ledger.core.children import ChildDiedError
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.clock import Activity


def reference_crash(root: Path, last: Activity, death: ChildDiedError) -> CheckError | None:
    """None if the process was in no reference, `encode` or `decode`."""
    if last.function is None:
        return None
    file, line = death.place(root.resolve())
    when = f" at {last.doing}" if last.doing else ""
    message = death.words(f"its reference crashed in {last.function}: the process", when)
    return CheckError(message, file=file or last.function.rpartition(":")[0], line=line)

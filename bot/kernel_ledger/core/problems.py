"""Things that could not be checked, and whose fault that is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Literal

from pydantic import BaseModel, ConfigDict

# "coverage" is a kernel that one run did not reach. Another run's results can make up for it.
Fault = Literal["contract", "ledger", "results", "runner", "coverage"]


class Model(BaseModel):
    """A frozen value that is written as JSON. Readers ignore fields that they don't know."""

    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)


class Problem(Model):
    """One item of a result file's `errors`."""

    kernel: str | None = None
    file: str | None = None
    line: int | None = None
    message: str
    fault: Fault = "contract"

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return ": ".join(part for part in (place, self.kernel, self.message) if part)


class CheckError(Exception):
    """Bad input or a bad runner. The command line prints it with no traceback, and exits 2."""

    def __init__(
        self,
        message: str,
        *,
        file: str | None = None,
        line: int | None = None,
        kernel: str | None = None,
        fault: Fault = "contract",
    ) -> None:
        super().__init__(message)
        self.problem = Problem(kernel=kernel, file=file, line=line, message=message, fault=fault)

    def __str__(self) -> str:
        return str(self.problem)


@contextmanager
def writing(file: object) -> Iterator[None]:
    """Blame the runner, and name the file, if writing it fails."""
    try:
        yield
    except OSError as error:
        message = f"can't be written: {error.strerror}"
        raise CheckError(message, file=str(file), fault="runner") from None


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that a name is unknown, with the nearest right spelling or else all of them."""
    names, text = list(known), str(name)[:80]
    nearest = [n for n in names if len(text) > 2 and n.startswith(text)]
    nearest = (
        nearest or get_close_matches(text, names, n=1) or [n for n in names if n == text.lower()]
    )
    if nearest:
        return f"unknown {kind} {text!r}; did you mean {nearest[0]!r}?"
    choices = ", ".join(names[:24]) + (", …" if len(names) > 24 else "")
    return f"unknown {kind} {text!r}" + (f"; choose from {choices}" if names else "")

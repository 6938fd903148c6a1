"""What `explain` prints of one case, and what `init` prints of its draft."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from kernel_ledger.backends.dispatch import Argument, Dispatch, Scalar, TensorName, Verbatim
from kernel_ledger.contracts.model import Contract
from kernel_ledger.ledger.records import Profile
from kernel_ledger.report import figures
from kernel_ledger.report.text import Line, Tone, line, span, table


def launch(
    contract: Contract, case: str, shapes: Mapping[str, tuple[int, ...]], steps: Sequence[Dispatch]
) -> Iterator[Line]:
    tensors = (f"{name}: {contract.dtypes[name]}{list(shape)}" for name, shape in shapes.items())
    rows = [
        ("source", ", ".join(contract.code.sources)),
        ("case", case.replace(",", " ")),
        ("tensors", ", ".join(tensors)),
    ]
    backend = contract.code.backend
    for step in steps:
        rows.append(("launch", f"{step.entry}{_argument(step.args)}"))
        used = ["grid"] if any(stated.grid for stated in contract.steps) else []
        used += [key for key in ("block", "shared") if key in (*backend.needs, *backend.takes)]
        rows += [(key, str(getattr(step, key))) for key in used]
        rows += [("define", f"{name} = {value}") for name, value in step.defines.items()]
    yield line(span(contract.name, "bold"), f"  {contract.place.file}:{contract.place.line}")
    yield from table([[span(title, "dim"), text] for title, text in rows], indent=2)
    yield line()


def findings(profile: Profile, files: Sequence[Path]) -> Iterator[Line]:
    yield line(span(f"Worst elements, by {profile.claim}", "bold"))
    yield from (line("  ", figures.element(element)) for element in profile.elements)
    yield line()
    yield line(span("Written", "bold"))
    yield from (line(f"  {file}") for file in files)
    yield line()


def drafted(file: str, text: str, workflows: Collection[str]) -> Iterator[Line]:
    yield line(span(f"Wrote {file}", "bold"))
    for row in text.splitlines():
        code, mark, comment = row.partition("# ")
        yield line("  ", code, span(mark + comment, "dim"))
    yield line()
    if workflows:
        yield line(span("Wrote the workflows", "bold"))
        yield from (line(f"  {workflow}") for workflow in workflows)
        yield line(span("Left to fill in there", "bold"))
        rows = [
            ("OWNER/kernel-ledger@COMMIT", "where you keep the action, and its commit"),
            ("gpu: [gpu]", "the labels of your GPU runners"),
        ]
        yield from table(rows, indent=2)
        yield line("  Then make the status `kernel-ledger` required on your default branch.")
        yield line()


def next_step(
    kernel: str, standing: str, state: Literal["passes", "fails", "unmeasured"]
) -> Iterator[Line]:
    steps: dict[str, tuple[Tone, str]] = {
        "passes": ("good", "check the guesses, and record it with `kernel-ledger seed"),
        "fails": ("bad", "correct the guesses or the kernel, and run `kernel-ledger check"),
        "unmeasured": ("warn", "on a machine with a device, run `kernel-ledger check"),
    }
    tone, step = steps[state]
    yield line(span(standing, tone))
    yield line(f"Next: {step} {kernel}`.")


def _argument(argument: Argument) -> str:
    match argument:
        case TensorName(name):
            return name
        case Scalar(value, dtype):
            return f"{dtype}({value})" if dtype else str(value)
        case Verbatim(value):
            return repr(value)
        case tuple():
            return f"({', '.join(map(_argument, argument))})"
        case Mapping():
            return f"({', '.join(f'{name}={_argument(one)}' for name, one in argument.items())})"
    return "null"

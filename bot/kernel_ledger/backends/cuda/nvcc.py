"""Running nvcc once, and reading what it says."""

from __future__ import annotations

import os
import posixpath
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kernel_ledger.backends.base import KernelError
from kernel_ledger.core.problems import CheckError

DEFAULT_CC = 90
ENVIRONMENT = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH")

# A unit reaches the repository through a link of this name, so that no path of this machine
# has to survive nvcc's shell. It marks the lines that name entries as a file of their own.
LINK = "repository"
ENTRY_FILE = "kernel-ledger-entry"

_ARCHITECTURE_FLAGS = (
    *("-arch", "-code", "-gencode"),
    *("--gpu-architecture", "--gpu-code", "--generate-code"),
)
_ERROR = re.compile(
    r"^(?:ptxas )?(?P<file>.+?)(?:\(|:|, line )(?P<line>\d+)(?:\):|(?::\d+)?:|;) "
    r"(?:fatal|(?:fatal |catastrophic )?error)[^:\n]*: (?P<text>.*)",
    re.MULTILINE | re.IGNORECASE,
)
_LIBRARY_HEADER = re.compile(r"cu(blas|dnn|fft|rand|solver|sparse)|nccl|nvtx")
_BAD_TOOLCHAIN = re.compile(
    r"(nvcc fatal.*(host compiler|Unsupported gpu)|unsupported (GNU|clang) version).*"
)


class EntryError(Exception):
    """The compiler could not make a kernel of a name that the contract gave."""


@dataclass(frozen=True)
class Output:
    cubin: bytes
    lowered: str  # the device code as plain C, with macros and templates worked out
    used: tuple[str, ...]  # the repository's files that the preprocessor read, as it spelt them


def version() -> str:
    """Such as `nvcc 13.0.88`, or nothing if there is none."""
    path = shutil.which("nvcc")
    return _version(path) if path else ""


@cache
def _version(path: str) -> str:
    said = subprocess.run([path, "--version"], capture_output=True, text=True, check=False)
    found = re.search(r"\bV(\d[\d.]+)", said.stdout)
    return f"nvcc {found[1]}" if found else ""


def targeted(flags: Sequence[str], cc: int | None) -> tuple[str, ...]:
    """The flags, with the architectures that they name replaced by the one that would run.

    Code for an older one is assembled for the device, as the driver would do with its PTX.
    """
    kept, named = [], []
    words = iter(word for flag in flags for word in _split_architecture(flag))
    for word in words:
        if word in _ARCHITECTURE_FLAGS:
            value = next(words, "")
            found = re.findall(r"(?:sm|compute)_(\d+)([af]?)", value)
            if not found and value not in ("native", "all", "all-major"):
                raise CheckError(f"`flags`: {word} needs an architecture such as sm_90: {value!r}")
            named += [(int(number), suffix) for number, suffix in found]
        else:
            kept.append(word)
    named = named or [(cc or DEFAULT_CC, "")]
    fitting = [target for target in named if cc is None or _runs_on(*target, cc)]
    if not fitting:
        names = ", ".join(sorted({f"sm_{number}{suffix}" for number, suffix in named}))
        remedy = "say with `devices` which GPUs the kernel is for"
        raise CheckError(f"`flags` build for {names}, which this GPU (sm_{cc}) can't run; {remedy}")
    number, suffix = max(fitting)
    return (*kept, f"-arch=compute_{number}{suffix}", f"-code=sm_{cc or number}{suffix}")


def _split_architecture(flag: str) -> list[str]:
    name, *value = re.split(r"[= ]", flag, maxsplit=1)
    return [name, *value] if name in _ARCHITECTURE_FLAGS else [flag]


def _runs_on(number: int, suffix: str, cc: int) -> bool:
    return number <= cc and {"a": number == cc, "f": number // 10 == cc // 10, "": True}[suffix]


def run(root: Path, source: str, unit: str, flags: Sequence[str], include: Sequence[str]) -> Output:
    """Compile the text `unit`. It is of `source`'s kind, and errors in it are laid there."""
    with _unit_file(root, "unit.ptx" if source.endswith(".ptx") else "unit.cu", unit) as file:
        folder, cubin = file.parent, file.with_suffix(".cubin")
        outputs = ["-cubin", "--keep", f"--keep-dir={folder}", f"-o={cubin}"]
        done = _nvcc(root, file, flags, include, outputs)
        prefixes = _prefixes(root, folder)
        if done.returncode or not cubin.is_file():
            raise _failure(prefixes.sub("", done.stdout), source, file)
        return Output(cubin.read_bytes(), _lowered(folder), _used(folder, prefixes))


def preprocess(
    root: Path, unit: str, flags: Sequence[str], include: Sequence[str], expand: bool = True
) -> str:
    """The lines that are compiled for the device, directives too; nothing if it fails."""
    keep = "-Xcompiler=-dD,-dI" + ("" if expand else ",-fdirectives-only")
    with _unit_file(root, "unit.cu", unit) as file:
        outputs = ["-E", keep, f"-o={file.parent}/unit.ii"]
        _nvcc(root, file, flags, include, outputs)
        return _prefixes(root, file.parent).sub("", _kept(file.parent, "unit.ii"))


@contextmanager
def _unit_file(root: Path, name: str, text: str) -> Iterator[Path]:
    if not version():
        remedy = "install the CUDA toolkit, and put its bin folder on PATH"
        raise CheckError(f"nvcc was not found; {remedy}", fault="runner")
    with tempfile.TemporaryDirectory(prefix="kernel-ledger-") as folder:
        Path(folder, LINK).symlink_to(root)
        Path(folder, name).write_text(text, encoding="utf-8")
        yield Path(folder, name)


def _nvcc(
    root: Path, file: Path, flags: Sequence[str], include: Sequence[str], outputs: Sequence[str]
) -> subprocess.CompletedProcess[str]:
    folders = [f"-I{file.parent / LINK / path}" for path in include]
    return subprocess.run(
        ["nvcc", *flags, *folders, *outputs, str(file)],
        cwd=root,
        env=os.environ | {"LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def _prefixes(root: Path, folder: Path) -> re.Pattern[str]:
    return re.compile(rf"{re.escape(str(folder))}/{LINK}/|{re.escape(str(root))}/")


def _kept(folder: Path, pattern: str) -> str:
    return "".join(file.read_text("utf-8", "replace") for file in folder.glob(pattern))


def _lowered(folder: Path) -> str:
    return re.sub(r"\n#(?:line)? \d.*", "", _kept(folder, "*.cudafe1.gpu"))


def _used(folder: Path, prefixes: re.Pattern[str]) -> tuple[str, ...]:
    opened = set(re.findall(r'\n# 1 "(.+)" 1', _kept(folder, "*.ii")))
    paths = {prefixes.sub("", path) for path in opened}
    return tuple(sorted(path for path in paths if not path.startswith("/")))


def _failure(said: str, source: str, unit: Path) -> Exception:
    if toolchain := _BAD_TOOLCHAIN.search(said):
        remedy = "install a CUDA toolkit and a C++ compiler that suit each other and the GPU"
        return CheckError(f"{' '.join(toolchain[0].split())}; {remedy}", fault="runner")
    errors = list(_ERROR.finditer(said))
    if not errors:
        lines = [" ".join(line.split()) for line in said.splitlines()]
        reason = next((line for line in lines if re.search("fatal|error", line)), "nvcc failed")
        if reason.startswith(("nvcc", "gcc", "cc1plus")):
            return CheckError(f"{reason}; check the contract's `flags`")
        return KernelError(f"does not compile: {reason}", source)

    path, line, text = errors[0].group("file", "line", "text")
    if path == ENTRY_FILE:
        return EntryError(text)
    inside = not path.startswith("/")
    file = posixpath.normpath(path) if inside else source
    number = int(line) if inside or (path == str(unit) and unit.suffix == ".ptx") else None
    if missing := re.match(r"(.+): No such file", text):
        return _missing_header(missing[1], said, file, number)
    where = "" if inside or path.startswith(str(unit.parent)) else f" (in {Path(path).name}:{line})"
    more = f", and {len(errors) - 1} more error(s)" if errors[1:] else ""
    return KernelError(f"does not compile: {text[:500]}{where}{more}", file, number)


def _missing_header(header: str, said: str, file: str, line: int | None) -> Exception:
    remedy = "add its folder to the contract's `include`"
    if f"<{header}>" in said or _LIBRARY_HEADER.match(header):
        message = f"{header} was not found; install its library beside nvcc, or {remedy}"
        return CheckError(message, file=file, line=line, fault="runner")
    return KernelError(f"does not compile: {header} was not found; {remedy}", file, line)

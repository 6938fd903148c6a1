"""Running glslc once, and reading what it says."""

from __future__ import annotations

import codecs
import posixpath
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kernel_ledger.backends.base import KernelError, Remark
from kernel_ledger.backends.directives import without_comments
from kernel_ledger.core.problems import CheckError

# A contract's own flags come later, and so win.
_DEFAULTS = ("-fshader-stage=compute", "--target-env=vulkan1.2")
_MISSING = (
    "glslc was not found. On Debian or Ubuntu, `apt-get install glslc`; "
    "the Vulkan SDK and conda-forge's `shaderc` have newer ones"
)
_MESSAGE = r"(?m)^(?P<file>.+?)(?::(?P<line>\d+))?: {}: (?P<text>.*)"
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_VERSION = re.compile(r"\s*#\s*version\b")


@dataclass(frozen=True)
class Output:
    data: bytes  # SPIR-V, or with -E the text
    used: tuple[str, ...]  # every file that was read, as glslc spelt it
    warnings: tuple[Remark, ...]


def version() -> str:
    """Such as `glslc 2023.2`, or nothing if there is none."""
    path = shutil.which("glslc")
    return _version(path) if path else ""


@cache
def _version(path: str) -> str:
    said = subprocess.run([path, "--version"], capture_output=True, text=True, check=False)
    return " ".join(["glslc", *re.findall(r"\d[\w.-]*", said.stdout)[:1]])


def run(root: Path, sources: Sequence[str], arguments: Sequence[str]) -> Output:
    if not version():
        raise CheckError(_MISSING, fault="runner")
    with tempfile.TemporaryDirectory(prefix="kernel-ledger-") as folder:
        unit, output, rule = (Path(folder, name) for name in ("unit.comp", "output", "rule"))
        if sources[1:]:
            unit.write_text(_joined(root, sources), encoding="utf-8")
        file = str(unit) if sources[1:] else f"./{sources[0]}"
        outputs = ["-o", str(output), "-MD", "-MF", str(rule), "-MT", "output"]
        done = subprocess.run(
            ["glslc", *_DEFAULTS, *arguments, *outputs, file],
            cwd=root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if done.returncode or not output.is_file():
            raise _failure(root, done.stderr, sources[-1])
        read = [path for path in _prerequisites(root, rule) if path != str(unit)]
        warnings = tuple(
            (posixpath.normpath(one["file"]), int(one["line"]), _tidy(one["text"]))
            for one in re.finditer(_MESSAGE.format("warning"), done.stderr)
            if one["line"] and not one["file"].startswith("/")
        )
        return Output(output.read_bytes(), tuple(sorted({*sources, *read})), warnings)


def _joined(root: Path, sources: Sequence[str]) -> str:
    """`#version` must come first, and so the sources can't be included."""
    versions, lines = [], []
    for path in sources:
        text = (root / path).read_text("utf-8-sig", "replace")
        lines.append(f'#line 1 "{path}"')
        for line in without_comments(text).split("\n"):
            versions += [line] if _VERSION.match(line) else []
            lines.append("" if _VERSION.match(line) else line)
    return "\n".join([*versions[:1], *lines, ""])


def _prerequisites(root: Path, rule: Path) -> list[str]:
    """glslc does not escape a space in a name."""
    paths, name = [], ""
    for word in rule.read_text("utf-8", "replace").rstrip("\n").split(" ")[1:]:
        name = f"{name} {word}" if name else word
        if (root / name).is_file():
            paths.append(name)
            name = ""
    return paths


def _failure(root: Path, said: str, source: str) -> Exception:
    errors = list(re.finditer(_MESSAGE.format("(?:internal )?error"), said))
    if not errors:
        return KernelError(f"does not compile: {_tidy(said) or 'glslc crashed'}", source)
    path, line, text = errors[0].group("file", "line", "text")
    if path == "glslc":
        return CheckError(f"glslc: {text}; check the contract's `flags`")
    inside = not path.startswith(("/", "<"))
    file, number = (posixpath.normpath(path), int(line)) if inside and line else (source, None)
    if extension := re.search(r"extension not supported: (\w+)", said):
        remedy = "check its spelling, or get a newer glslc from the Vulkan SDK or conda-forge"
        message = f"{version()} does not know {extension[1]}; {remedy}"
        return CheckError(message, file=file, line=number, fault="runner")
    if header := re.search(r"Cannot find or open include file.*name: (.*)", text):
        text = f"{header[1]} was not found; add its folder to the contract's `include`"
    elif (root / file).is_file() and (root / file).read_bytes().startswith(_MARKS):
        text = "glslc takes no byte-order mark; save the file as plain UTF-8"
    elif "Macro redefined" in text:
        text += "; if `defines` has it, give the shader's default under `#ifndef`"
    more = f", and {len(errors) - 1} more error(s)" if errors[1:] else ""
    return KernelError(f"does not compile: {_tidy(text)}{more}", file, number)


def _tidy(text: str) -> str:
    return " ".join(text.split()).removeprefix("'' : ")[:500]

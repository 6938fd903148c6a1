"""From a contract's sources and `defines` to SPIR-V modules. Nothing here needs a device."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kernel_ledger.backends import directives
from kernel_ledger.backends.base import KernelError, Remark, Span
from kernel_ledger.backends.cache import Files, cached, digest
from kernel_ledger.backends.dispatch import Dispatch
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.steps import step_code
from kernel_ledger.backends.vulkan import BUILT, VULKAN, VulkanOptions, glslc, include_folders
from kernel_ledger.backends.vulkan.branches import taken
from kernel_ledger.backends.vulkan.flags import OPTIMISING, words
from kernel_ledger.backends.vulkan.reflection import Module
from kernel_ledger.backends.vulkan.spirv import ReadError
from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import DiskTree

Defines = Mapping[str, Number | str]

_DECLARED = re.compile(r"\bconstant_id\b[^;]*?\)[\w\s]*?\b(\w+)\s*=")


@dataclass(frozen=True, eq=False)
class Shader:
    source: str  # where an error is laid
    module: Module  # as it ships
    declared: Module  # the same before it was optimised, which drops names and unused bindings


class Builder:
    def __init__(self, root: Path, code: Code) -> None:
        self._tree = DiskTree(root)
        self._code = code
        self._joined: dict[tuple[int, ...], _Joined] = {}

    def shader(self, step: Dispatch) -> tuple[Shader, Defines]:
        """With those of the step's `defines` that are not macros."""
        if step.sources not in self._joined:
            self._joined[step.sources] = _Joined(self._tree, step_code(self._code, step.sources))
        return self._joined[step.sources].shader(step.defines)

    def opened(self) -> frozenset[str]:
        used = {p for one in self._joined.values() for out in one.outputs for p in out.used}
        root = f"{self._tree.root.resolve()}/"
        return frozenset(filter(None, (self._tree.real(p.removeprefix(root)) for p in used)))

    def warnings(self) -> list[Remark]:
        outputs = (output for one in self._joined.values() for output in one.outputs)
        return list({remark: None for output in outputs for remark in output.warnings})

    def compiled(self, spans: Iterable[Span]) -> set[Span]:
        asked = list(spans)
        return {span for one in self._joined.values() for span in one.compiled(asked)}


class _Joined:
    """The sources that one step compiles together."""

    def __init__(self, tree: DiskTree, code: Code) -> None:
        for path in code.sources:
            if tree.read(path) is None:
                raise CheckError(f"there is no source file {path!r}; paths start at the root")
            if path.endswith(BUILT) and code.sources[1:]:
                remedy = "give each of the `steps` its own `source`"
                raise CheckError(f"{path} can't be joined to other files; {remedy}")
        self._tree = tree
        self._code = code
        self._source = code.sources[-1]
        folders = (f"-I{folder}" for folder in include_folders(code))
        self._flags = (*words(VulkanOptions.of(code).flags), *folders)
        self._outputs: dict[tuple[str, ...], glslc.Output] = {}  # by glslc's arguments
        self._shaders: dict[tuple[str, ...], Shader] = {}

    @property
    def outputs(self) -> Iterable[glslc.Output]:
        return self._outputs.values()

    def shader(self, defines: Defines) -> tuple[Shader, Defines]:
        if self._source.endswith(BUILT):
            return self._binary, defines
        constants = self._constants(defines)
        arguments = self._arguments(defines, constants)
        if arguments not in self._shaders:
            module = self._read(self._run(arguments).data)
            plain = tuple(word for word in arguments if word not in OPTIMISING)
            declared = module if plain == arguments else self._read(self._run(plain).data)
            self._shaders[arguments] = Shader(self._source, module, declared)
        return self._shaders[arguments], {name: defines[name] for name in constants}

    def compiled(self, spans: Sequence[Span]) -> Iterable[Span]:
        for arguments in self._shaders:
            used = self._outputs[arguments].used
            yield from taken(self._tree, self._code.sources, arguments, used, spans)

    @cached_property
    def _binary(self) -> Shader:
        module = self._read(self._tree.read(self._source) or b"")
        return Shader(self._source, module, module)

    @cached_property
    def _files(self) -> list[str]:
        return VULKAN.closure(self._tree, self._code).files

    @cached_property
    def _text(self) -> str:
        return "\n".join(VULKAN.code_of(self._tree.text(path) or "") for path in self._files)

    @cached_property
    def _possible_constants(self) -> set[str]:
        """With every argument of a macro that declares one."""
        names = set(_DECLARED.findall(self._text))
        for macro, body in directives.scan(self._text).macros:
            if "constant_id" in body:
                calls = re.findall(rf"\b{macro.partition('(')[0]}\s*\((.*)", self._text)
                names.update(re.findall(r"\w+", " ".join(calls)))
        return names

    @cached_property
    def _tested(self) -> set[str]:
        """The names whose values some `#if` takes."""
        lines = re.findall(r"(?m)^\s*#\s*(?:el)?if\b((?:.*\\\n)*.*)", self._text)
        return set(re.findall(r"\w+", re.sub(r"defined[\s(]*\w+", "", " ".join(lines))))

    def _constants(self, defines: Defines) -> list[str]:
        """A name may be a constant in one branch and a macro in another, so glslc has to tell."""
        ids = [name for name in defines if name.isdecimal()]
        if not (names := [name for name in defines if name in self._possible_constants]):
            return ids
        text = self._run((*self._arguments(defines, [*ids, *names]), "-E")).data
        declared = _DECLARED.findall(text.decode("utf-8", "replace"))
        return [*ids, *(name for name in names if name in declared)]

    def _arguments(self, defines: Defines, constants: Collection[str]) -> tuple[str, ...]:
        macros = sorted(name for name in defines if name not in constants)
        return (*self._flags, *(f"-D{n}={_literal(defines[n], n in self._tested)}" for n in macros))

    def _run(self, arguments: tuple[str, ...]) -> glslc.Output:
        def make() -> Files:
            output = glslc.run(self._tree.root, self._code.sources, arguments)
            notes = {"used": self._digests(output.used), "warnings": output.warnings}
            return {"data": output.data, "notes": json.dumps(notes).encode()}

        def current(files: Files) -> bool:
            """A header outside the repository is not in the key."""
            used: dict[str, str] = json.loads(files["notes"])["used"]
            return used == self._digests(used)

        if arguments not in self._outputs:
            key = glslc.version(), self._code.sources, arguments, self._digests(self._files)
            files = cached(f"vulkan/{digest(key)}", make, current)
            notes = json.loads(files["notes"])
            warnings = tuple(map(tuple, notes["warnings"]))
            self._outputs[arguments] = glslc.Output(files["data"], tuple(notes["used"]), warnings)
        return self._outputs[arguments]

    def _digests(self, paths: Iterable[str]) -> dict[str, str]:
        files = {path: self._tree.root / path for path in paths}
        return {path: digest(file.is_file() and file.read_bytes()) for path, file in files.items()}

    def _read(self, data: bytes) -> Module:
        try:
            return Module(data)
        except ReadError as error:
            raise KernelError(f"can't be loaded: {error}", self._source) from None


def _literal(value: Number | str, tested: bool) -> str:
    """To `#if`, `true` is an unknown name and so 0; to `if`, 1 is no bool."""
    if isinstance(value, bool):
        return str(int(value)) if tested else str(value).lower()
    if isinstance(value, float) and not math.isfinite(value):
        return f"({0.0 if math.isnan(value) else math.copysign(1, value)} / 0.0)"
    return str(value).replace("\n", " ")

"""From a contract's sources to loadable images, and the kernels in them."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from kernel_ledger.backends import directives
from kernel_ledger.backends.base import KernelError, Parameter, Remark, Signature, Span, touches
from kernel_ledger.backends.cache import Files, cached, digest
from kernel_ledger.backends.cuda import BUILT, CUDA, CudaOptions, entries, nvcc, trace
from kernel_ledger.backends.cuda.binaries import Parameters, cubin_parameters, ptx_parameters
from kernel_ledger.backends.cuda.layout import EntryPoint, Field, Number, Pointer, Struct
from kernel_ledger.backends.cuda.lowered import Lowered, split_list
from kernel_ledger.backends.dispatch import Dispatch
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.steps import step_code
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import DiskTree

_INSTANCE = "kernel_ledger_instance_"


class Image:
    """A cubin or PTX, as the driver loads it."""

    def __init__(self, source: str, data: bytes, parameters: Parameters, lowered: str = "") -> None:
        self.source = source  # where an error in loading it is laid
        self.data = data
        self._parameters = parameters
        self._lowered = Lowered(lowered)
        self.instances = re.findall(rf"{_INSTANCE}\d+ = .*?(\w+)\)*;", lowered)  # their symbols

    @cached_property
    def names(self) -> list[entries.Name]:
        return [entries.demangle(symbol) for symbol in sorted(self._parameters)]

    def kernel(self, symbol: str, name: str) -> EntryPoint:
        """Places and sizes are the image's own. Names and types are added where they agree."""
        fields = self._parameters[symbol]
        declared = self._lowered.parameters(symbol)
        if declared is None:
            types = split_list(entries.demangle(symbol).types or "")
            declared = [("", self._lowered.unnamed(text)) for text in types]
        if len(declared) == len(fields):
            fields = tuple(
                replace(f, name=called or f.name, type=t if t and t.size == f.type.size else f.type)
                for f, (called, t) in zip(fields, declared, strict=True)
            )
        return EntryPoint(symbol, name, fields)


class Builder:
    """A kernel's code for one compute capability, or with None for any. It uses no GPU."""

    def __init__(self, root: Path, code: Code, cc: int | None) -> None:
        self._tree = DiskTree(root)
        self._code = code
        self._cc = cc
        self._joined: dict[tuple[int, ...], _Joined] = {}

    def kernels(self, steps: Sequence[Dispatch]) -> list[tuple[Image, EntryPoint]]:
        """Steps with the same sources and defines share an image, and so its globals."""
        found = []
        for step in steps:
            templates = {s.entry for s in steps if "<" in s.entry and s.sources == step.sources}
            found.append(self._of(step.sources).kernel(step, tuple(sorted(templates))))
        return found

    def signatures(self) -> list[Signature]:
        return self._of(()).signatures()

    def check_assembly(self, steps: Sequence[Dispatch]) -> None:
        for places in dict.fromkeys(step.sources for step in steps):
            self._of(places).check_assembly()

    def opened(self) -> frozenset[str]:
        return frozenset().union(*(one.opened() for one in self._joined.values()))

    def warnings(self) -> list[Remark]:
        return list({remark: None for one in self._joined.values() for remark in one.warnings()})

    def compiled(self, spans: Iterable[Span]) -> set[Span]:
        return {span for span in spans if any(one.took(span) for one in self._joined.values())}

    def _of(self, places: tuple[int, ...]) -> _Joined:
        if places not in self._joined:
            self._joined[places] = _Joined(self._tree, step_code(self._code, places), self._cc)
        return self._joined[places]


class _Joined:
    """The sources that one step compiles together."""

    def __init__(self, tree: DiskTree, code: Code, cc: int | None) -> None:
        if len({path.endswith(BUILT) for path in code.sources}) > 1:
            remedy = "give each of the `steps` its own `source`"
            raise CheckError(f"{' and '.join(code.sources)} can't be compiled together; {remedy}")
        self._tree = tree
        self._code = code
        self._options = CudaOptions.of(code)
        self._cc = cc
        self._first = code.sources[0]
        self._built = self._first.endswith(BUILT)
        self._images: dict[tuple[str, tuple[str, ...]], tuple[Image, str]] = {}
        self._kernels: dict[tuple[Image, str], EntryPoint] = {}
        self._used: dict[str, set[str]] = {}  # the files that were read, by the compile's macros
        self._lines = cache(self._preprocess)

    def signatures(self) -> list[Signature]:
        image, _ = self._image("", ())
        own = entries.spellings([name for name in image.names if not name.borrowed])
        kernels = [image.kernel(symbol, entry) for symbol, entry in own.items()]
        return [Signature(k.name, tuple(map(_parameter, k.parameters))) for k in kernels]

    def check_assembly(self) -> None:
        """With no driver to assemble PTX, nvcc does."""
        if self._first.endswith(".ptx"):
            text = self._ptx
            target = re.findall(r"^\s*\.target\s+(sm_(?:[89]\d|\d{3})[af]?)", text, re.MULTILINE)
            flags = nvcc.targeted([f"-arch={name}" for name in target], None)
            nvcc.run(self._tree.root, self._first, text, flags, ())

    def opened(self) -> frozenset[str]:
        return frozenset().union(*self._used.values())

    def warnings(self) -> list[Remark]:
        """As under `-D`, a source that defines a macro again has the last word."""
        found: list[Remark] = []
        for macros, paths in self._used.items():
            defines = dict(directives.scan(macros).macros)
            again = rf"#\s*(?:define|undef)\s+(?:{'|'.join(map(re.escape, defines))})\b"
            if defines and any(re.search(again, self._tree.text(path) or "") for path in paths):
                found += trace.redefinitions(self._lines(macros, True), defines)
        return found

    def took(self, span: Span) -> bool:
        """Expanding a macro can empty a line. But without, gcc stumbles on some skipped text."""
        path = self._tree.real(span[0]) or ""
        return any(
            touches(span, self._lines(macros, expand).get(path, ()))
            for macros, paths in self._used.items()
            if path in paths
            for expand in (True, False)
        )

    def _preprocess(self, macros: str, expand: bool) -> trace.Lines:
        unit, options = _unit(self._code.sources, macros, ()), self._options
        flags = nvcc.targeted(options.flags, self._cc)
        text = nvcc.preprocess(self._tree.root, unit, flags, options.include, expand)
        return trace.lines_of(self._tree, text)

    def kernel(self, step: Dispatch, templates: tuple[str, ...]) -> tuple[Image, EntryPoint]:
        image, refusal = self._image(_macros(step.defines), templates)
        if (image, step.entry) not in self._kernels:
            instances = dict(zip(templates, image.instances, strict=False))
            symbol = instances.get(step.entry) or entries.find(step.entry, image.names)
            if symbol is None or all(symbol != name.symbol for name in image.names):
                texts = [self._tree.text(path) or "" for path in sorted(self.opened())]
                raise entries.missing(step.entry, image.names, texts, refusal)
            self._kernels[image, step.entry] = image.kernel(symbol, step.entry)
        return image, self._kernels[image, step.entry]

    def _image(self, macros: str, templates: tuple[str, ...]) -> tuple[Image, str]:
        """An image, and why the compiler refused a template, if it did."""
        key = ("", ()) if self._built else (macros, templates)
        if key not in self._images:
            try:
                self._images[key] = self._read() if self._built else self._compile(*key), ""
            except nvcc.EntryError as error:
                # The source may instantiate it itself, in a namespace that the entry leaves out.
                self._images[key] = self._compile(macros, ()), str(error)
        return self._images[key]

    def _read(self) -> Image:
        try:
            if self._first.endswith(".ptx"):
                return Image(self._first, self._ptx.encode() + b"\0", ptx_parameters(self._ptx))
            if self._code.sources[1:]:
                raise CheckError("a .cubin can't be joined to other files; give one `source`")
            cubin = self._bytes(self._first)
            return Image(self._first, cubin, cubin_parameters(cubin))
        except ValueError as error:
            raise KernelError(f"can't be loaded: {error}", self._first) from None

    @cached_property
    def _ptx(self) -> str:
        texts = [self._bytes(path).decode("utf-8-sig", "replace") for path in self._code.sources]
        # The assembler refuses any other character, even in a comment.
        return "\n".join(texts).replace("\r\n", "\n").encode("ascii", "replace").decode()

    def _compile(self, macros: str, templates: tuple[str, ...]) -> Image:
        unit = _unit(self._code.sources, macros, templates)
        flags, include = nvcc.targeted(self._options.flags, self._cc), self._options.include
        toolchain = nvcc.version(), [os.environ.get(name) for name in nvcc.ENVIRONMENT]

        def make() -> Files:
            output = nvcc.run(self._tree.root, self._first, unit, flags, include)
            used = json.dumps(self._digests(output.used)).encode()
            return {"cubin": output.cubin, "lowered": output.lowered.encode(), "used": used}

        def current(files: Files) -> bool:
            """The toolkit's own headers can bring in a file that the key does not hold."""
            used: dict[str, str] = json.loads(files["used"])
            return used == self._digests(list(used))

        key = digest((unit, flags, include, toolchain, self._digests(self._files(macros))))
        files = cached(f"cuda/{key}", make, current)
        self._used[macros] = set(filter(None, map(self._tree.real, json.loads(files["used"]))))
        cubin = files["cubin"]
        return Image(self._first, cubin, cubin_parameters(cubin), files["lowered"].decode())

    def _files(self, macros: str) -> list[str]:
        for path in self._code.sources:
            self._bytes(path)
        return CUDA.closure(self._tree, self._code, directives.scan(macros).macros).files

    def _digests(self, paths: Sequence[str]) -> dict[str, str]:
        return {path: digest(self._tree.read(path)) for path in paths}

    def _bytes(self, path: str) -> bytes:
        data = self._tree.read(path)
        if data is None:
            raise CheckError(f"the source {path} does not exist")
        return data


def _unit(sources: Sequence[str], macros: str, templates: Sequence[str]) -> str:
    """Including the sources keeps their own lines. Taking a template's address instantiates it."""
    lines = [macros, *(f'#include "{nvcc.LINK}/{path}"' for path in sources)]
    for index, entry in enumerate(templates):
        lines.append(f'#line 1 "{nvcc.ENTRY_FILE}"')
        lines.append(f"__device__ void* {_INSTANCE}{index} = (void*){' '.join(entry.split())};")
    return "\n".join(lines) + "\n"


def _macros(defines: Mapping[str, object]) -> str:
    """`-D` would split a value at its commas, and let a `T` or an `N` break CUDA's own header.

    That header has read <assert.h> by now, so NDEBUG needs it read again.
    """
    lines = [f"#define {name} {_literal(value)}" for name, value in sorted(defines.items())]
    return "\n".join([*lines, "#include <assert.h>"] if "NDEBUG" in defines else lines)


def _literal(value: object) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", "INFINITY").upper()
    return str(value).lower() if isinstance(value, bool) else str(value).replace("\n", " ")


def _parameter(field: Field) -> Parameter:
    match field.type:
        case Pointer(element=element, lanes=lanes, writable=writable):
            return Parameter(field.name, "tensor", element, lanes, writable)
        case Struct(fields=fields):
            return Parameter(field.name, "struct", members=tuple(map(_parameter, fields)))
        case Number(dtype=dtype):
            return Parameter(field.name, "scalar", dtype)
    return Parameter(field.name, "scalar")

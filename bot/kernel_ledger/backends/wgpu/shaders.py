"""From a contract's code and `defines` to WGSL text. Nothing here needs a device."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from kernel_ledger.backends.base import KernelError, Parameter, Remark, Signature, Span, touches
from kernel_ledger.backends.layout import tensor_parameter, value_parameter
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.wgpu import WgpuOptions
from kernel_ledger.backends.wgpu.preprocessor import preprocess
from kernel_ledger.backends.wgpu.reflection import Binding, Module
from kernel_ledger.backends.wgpu.scanning import code_of
from kernel_ledger.backends.wgpu.source import ShaderText, join
from kernel_ledger.backends.wgpu.syntax import ReadError
from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.includes import Function
from kernel_ledger.core.loading import describe, load
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import DiskTree


class Template:
    """A kernel's sources before `defines` are applied."""

    def __init__(self, root: Path, code: Code) -> None:
        self._tree = DiskTree(root)
        self._code = code
        self._options = WgpuOptions.of(code)
        self._generator: Callable[..., Any] | None = None
        self._generated: set[str] = set()  # every line that the script has given
        self._taken: dict[str, set[int]] = {}
        self.warnings: dict[Remark, None] = {}

    @property
    def preprocessed(self) -> bool:
        return self._options.preprocess is not None

    def render(self, defines: Mapping[str, Number | str]) -> ShaderText:
        options = self._options
        if options.preprocess is None:
            return self._joined
        if isinstance(options.preprocess, Function):
            text = self._generate(options.preprocess, defines)
            self._generated.update(_wordy(code_of(text).split("\n")))
            return ShaderText(text, self._joined.places, generated_from=self._joined.text)
        source = preprocess(self._tree, self._code.sources, options.include, defines)
        self.warnings |= dict.fromkeys(source.warnings)
        for path, line in source.taken:
            self._taken.setdefault(path, set()).add(line)
        return source

    def took(self, span: Span) -> bool:
        """Whether a branch was in any text so far. With a script, its lines have to tell."""
        path, first, last = span
        if not self._generated:
            return touches(span, self._taken.get(self._tree.real(path) or path, ()))
        lines = _wordy(code_of(self._tree.text(path) or "").split("\n")[first - 1 : last])
        return not lines or 2 * sum(line in self._generated for line in lines) > len(lines)

    @cached_property
    def _joined(self) -> ShaderText:
        return join(self._tree, self._code.sources)

    def _generate(self, function: Function, defines: Mapping[str, Number | str]) -> str:
        root, template = self._tree.root, self._joined.text
        if self._tree.read(function.path) is None:
            raise CheckError(f"`preprocess`: there is no file {function.path!r}")
        try:
            self._generator = self._generator or load(root, function, self._code.pythonpath)
            text = self._generator(template, dict(defines))
        except CheckError:
            raise
        except (Exception, SystemExit) as error:
            message, file, line = describe(error, root)
            message = f"{function} raised {message}"
            if isinstance(error, ModuleNotFoundError):
                raise CheckError(message, file=file, line=line, fault="runner") from None
            raise KernelError(message, file or function.path, line) from None
        if not isinstance(text, str):
            message = f"{function} must return WGSL as a str, and returned {type(text).__name__}"
            raise CheckError(message, file=function.path)
        return text


def _wordy(lines: Sequence[str]) -> list[str]:
    """Without spaces. A brace alone, or a directive, says nothing of where it came from."""
    return ["".join(line.split()) for line in lines if re.match(r"[^\w#]*\w", line)]


def signatures(root: Path, code: Code) -> list[Signature]:
    source = Template(root, code).render({})
    with source.blamed():
        module = Module(source.text)
        return [
            Signature(
                name,
                tuple(_parameter(module, b) for b in module.bindings.values() if b.name in e.uses),
                module.workgroup_size(name, {}),
            )
            for name, e in module.entries.items()
        ]


def _parameter(module: Module, binding: Binding) -> Parameter:
    with suppress(ReadError):  # the type may be a macro that only a contract defines
        type_ = module.type_of(binding.name)
        is_array = type_.runtime_sized or type_.kind == "array"
        if binding.space == "uniform" or not (is_array or binding.writable):
            return value_parameter(binding.name, type_)
        return tensor_parameter(binding.name, type_, binding.writable)
    if binding.space == "uniform":
        return Parameter(binding.name, "struct")
    return Parameter(binding.name, "tensor", writable=binding.writable)

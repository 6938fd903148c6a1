"""Kernels that a Python function launches: NumPy on the CPU, and Triton or cuBLAS on a GPU."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from kernel_ledger.backends.directives import Macros
from kernel_ledger.backends.model import Backend, Code, CodeOptions, about
from kernel_ledger.core.devices import Platform
from kernel_ledger.core.imports import closure
from kernel_ledger.core.includes import Closure, Function
from kernel_ledger.core.outline import Definition
from kernel_ledger.core.python_code import read_module
from kernel_ledger.core.reach import Reach
from kernel_ledger.core.tree import Tree

Arrays = Literal["numpy", "torch", "torch-cpu", "cupy"]
ON_CPU, ON_GPU = "python-cpu", "python-cuda"

_STRING_OR_COMMENT = r"""(?s)("{3}|'{3}|"|')(?:\\.|.)*?\1|#[^\n]*"""
_LIBRARY = r"(?m)^[ \t]*(?:import|from)\s.*\b(?:triton|cupyx?)\b"
_KERNEL = (
    r"(?m)^[ \t]*@(?:(?:triton|gluon)\.)?jit\b"
    r"|\b(?:Raw(?:Kernel|Module)|(?:Elementwise|Reduction)Kernel|rawkernel)\s*\("
)


@dataclass(frozen=True)
class PythonOptions(CodeOptions):
    arrays: Arrays = field(default="numpy", metadata=about("What a Python launcher is given."))


class Python(Backend):
    name = "python"
    suffixes = (".py",)
    platforms = (ON_CPU, ON_GPU)
    host_platforms = (ON_CPU,)
    options = PythonOptions
    takes = ("returns",)
    takes_if_own = ("grid",)  # A Triton kernel has one, and a plain function has none.
    takes_values = True
    passes = "arrays"
    runtime_module = f"{__name__}.runtime"

    def platform(self, code: Code) -> Platform:
        return ON_CPU if PythonOptions.of(code).arrays in ("numpy", "torch-cpu") else ON_GPU

    def closure(self, tree: Tree, code: Code, macros: Macros = ()) -> Closure:
        return closure(tree, code.sources, code.pythonpath)

    def code_of(self, text: str) -> str:
        return re.sub(_STRING_OR_COMMENT, lambda found: found[0] if found[1] else "", text)

    def holds_kernels(self, path: str, text: str) -> bool:
        if not (path.endswith(self.suffixes) and re.search(_LIBRARY, text)):
            return False
        return bool(re.search(_KERNEL, self.code_of(text)))

    def definitions(self, text: str, is_source: bool) -> Iterator[Definition]:
        """Any public function of a `source` could be an entry, and a GPU kernel anywhere."""
        try:
            module = read_module(text)
        except SyntaxError:
            return
        for node in (*itertools.chain(*module.definitions.values()), *module.effects):
            if isinstance(node, ast.FunctionDef):
                code = ast.unparse(node)
                entry = (is_source and node.name[0] != "_") or bool(re.search(_KERNEL, code))
                yield Definition(
                    node.name, node.lineno, tuple(re.findall(r"\w+|\s+|.", code)), entry
                )

    def branches(self, text: str) -> tuple[()]:
        return ()

    def entry_functions(self, code: Code, entries: Sequence[str]) -> list[Function]:
        return [Function(code.sources[0], entry) for entry in entries]

    def reached(
        self, tree: Tree, code: Code, entries: Sequence[str], others: Sequence[Function]
    ) -> Callable[[str, str], bool]:
        return Reach(tree, [*self.entry_functions(code, entries), *others], code.pythonpath).holds

    def has_autograd(self, code: Code) -> bool:
        return PythonOptions.of(code).arrays in ("torch", "torch-cpu")

    def shows_calls(self, code: Code) -> bool:
        return False


PYTHON = Python()

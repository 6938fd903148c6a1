"""WGSL kernels, through wgpu."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, Literal

from kernel_ledger.backends import includes
from kernel_ledger.backends.directives import Macros
from kernel_ledger.backends.model import Backend, Code, CodeOptions, Drafting, about
from kernel_ledger.backends.wgpu import scanning
from kernel_ledger.core.fields import Folders, from_text
from kernel_ledger.core.includes import Closure, Function
from kernel_ledger.core.scope import function
from kernel_ledger.core.tree import Tree

_Preprocess = Annotated[
    Literal["c"] | Function, from_text(lambda text: "c" if text == "c" else function(text))
]


@dataclass(frozen=True)
class WgpuOptions(CodeOptions):
    include: Folders = field(default=(), metadata=about("Include folders.", paths=True))
    preprocess: _Preprocess | None = field(default=None, metadata=about("c, or gen.py:fn."))


class Wgpu(Backend):
    name = "wgpu"
    suffixes = (".wgsl",)
    platforms = ("wgpu",)
    options = WgpuOptions
    needs = ("grid",)
    takes = ("defines",)
    flush_subnormals = True
    keeps_nans = False  # WGSL lets a compiler assume that there are none
    unguarded = "arrayLength would count it"
    head = r"(?P<entry>@\s*compute\b[^{};]{0,400}?)?\bfn\s+(?P<name>\w+)\s*\("
    drafting = Drafting(
        suffixes,
        group="workgroup",
        pointers=False,
        named_entries=False,
        for_directives={"preprocess": "c"},
    )
    runtime_module = f"{__name__}.runtime"
    filling_module = "kernel_ledger.sweep.wgpu"

    def closure(self, tree: Tree, code: Code, macros: Macros = ()) -> Closure:
        options = WgpuOptions.of(code)
        scan = scanning.template if isinstance(options.preprocess, Function) else scanning.shader
        search = includes.Search(options.include)
        return includes.closure(tree, code.sources, search, scan, (*self.suffixes, ".tmpl"))

    def code_of(self, text: str) -> str:
        return scanning.code_of(text)


WGPU = Wgpu()

"""CUDA kernels, compiled by nvcc and launched through PyCUDA.

`nvcc` and `images` build an image, `binaries` and `lowered` read its kernels' parameters,
`entries` finds a kernel by name, and `arguments` packs a launch. None of them needs a GPU.
`gpu` and `program` are the only modules that use PyCUDA.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from kernel_ledger.backends import directives, includes
from kernel_ledger.backends.cuda.flags import search_of
from kernel_ledger.backends.directives import Macros
from kernel_ledger.backends.model import Backend, Code, CodeOptions, Drafting, about
from kernel_ledger.core.fields import Folders, Words
from kernel_ledger.core.includes import Closure
from kernel_ledger.core.tree import Tree

BUILT = (".ptx", ".cubin")
_DEVICE_CODE = re.compile(r"\b__(?:global|device)__\b")


@dataclass(frozen=True)
class CudaOptions(CodeOptions):
    flags: Words = field(default=(), metadata=about("For nvcc."))
    include: Folders = field(default=(), metadata=about("Include folders.", paths=True))


class Cuda(Backend):
    name = "cuda"
    suffixes = (".cu", ".cuh", *BUILT)
    platforms = ("cuda",)
    options = CudaOptions
    needs = ("grid", "block")
    takes = ("shared", "defines")
    head = (
        r"\b(?:(?P<entry>__global__)|__device__)\b(?:__\w+\s*\([^;{}]{0,200}?\)|[^;{}()=]){0,400}?"
        r"\b(?P<name>(?!__)\w+)\s*(?:<[^;{}()]{0,200}>\s*)?\("
    )
    drafting = Drafting(
        (".cu", ".cuh"),
        group="block",
        pointers=True,
        named_entries=True,
        # A template has a signature only once something takes its address.
        instance="__device__ void* instance_for_init = (void*){entry};",
        advice="for a CUDA template, give its arguments, as in --entry 'reduce<float, 256>'",
    )
    passes = "pointers"
    runtime_module = f"{__name__}.runtime"
    judging_module = "kernel_ledger.sweep.cuda"

    def closure(self, tree: Tree, code: Code, macros: Macros = ()) -> Closure:
        if all(path.endswith(BUILT) for path in code.sources):
            return Closure(tree, code.sources)
        options = CudaOptions.of(code)
        search = search_of(tree, options.flags, options.include)
        search = replace(search, macros=(*search.macros, *macros))
        return includes.closure(tree, code.sources, search, directives.scan, (".cu", ".cuh"))

    def code_of(self, text: str) -> str:
        return directives.without_comments(text)

    def holds_kernels(self, path: str, text: str) -> bool:
        if path.endswith(directives.HEADER_SUFFIXES):
            return bool(_DEVICE_CODE.search(self.code_of(text)))
        return path.endswith(self.suffixes)

    def shows_calls(self, code: Code) -> bool:
        return not any(path.endswith(BUILT) for path in code.sources)


CUDA = Cuda()

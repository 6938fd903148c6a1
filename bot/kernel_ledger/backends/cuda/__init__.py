"""CUDA kernels, compiled by nvcc and launched through PyCUDA.

`nvcc` and `cache` build an image, `binaries` and `lowered` read its kernels' parameters,
`entries` finds a kernel by name, and `arguments` packs a launch. None of them needs a GPU.
`gpu` and `program` are the only modules that use PyCUDA.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from kernel_ledger.backends import directives
from kernel_ledger.backends.model import Backend, Code, CodeOptions, Drafting, about
from kernel_ledger.core.fields import Folders, Words
from kernel_ledger.core.includes import closure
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
    drafting = Drafting(
        (".cu", ".cuh"),
        group="block",
        pointers=True,
        named_entries=True,
        # A template has a signature only once something takes its address.
        instance="__device__ void* instance_for_init = (void*){entry};",
        advice="for a CUDA template, give its arguments, as in --entry 'reduce<float, 256>'",
    )
    runtime_module = f"{__name__}.runtime"
    judging_module = "kernel_ledger.sweep.cuda"

    def closure(self, tree: Tree, code: Code) -> Sequence[str]:
        return closure(tree, code.sources, CudaOptions.of(code).include)

    def code_of(self, text: str) -> str:
        return directives.without_comments(text)

    def holds_kernels(self, path: str, text: str) -> bool:
        if path.endswith(directives.HEADER_SUFFIXES):
            return bool(_DEVICE_CODE.search(self.code_of(text)))
        return path.endswith(self.suffixes)

    def shows_calls(self, code: Code) -> bool:
        return not code.sources[0].endswith(BUILT)


CUDA = Cuda()

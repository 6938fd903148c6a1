"""GLSL and SPIR-V kernels, on Vulkan.

`glslc` and `shaders` build a module, `spirv` and `reflection` read it, and `arguments` matches a
launch with it. None of them needs a device, or imports the `vulkan` package.
"""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, field, replace
from typing import Literal

from kernel_ledger.backends import directives, includes
from kernel_ledger.backends.directives import Macros
from kernel_ledger.backends.model import Backend, Code, CodeOptions, about
from kernel_ledger.backends.vulkan.flags import search_of
from kernel_ledger.core.fields import Folders, Words
from kernel_ledger.core.includes import Closure
from kernel_ledger.core.tree import Tree

BUILT = ".spv"
_GLSL = (".comp", ".glsl")
_GRAPHICS = (
    r"(?m)\bgl_(?:Position|Frag\w+)\b|\blayout\s*\(\s*location\b|^\s*(?:out|varying)\s[^(),]*;"
)


@dataclass(frozen=True)
class VulkanOptions(CodeOptions):
    flags: Words = field(default=(), metadata=about("For glslc."))
    include: Folders = field(default=(), metadata=about("Include folders.", paths=True))
    subgroup_size: Literal[1, 2, 4, 8, 16, 32, 64, 128] | None = field(
        default=None, metadata=about("The size that its pipeline requires.")
    )


class Vulkan(Backend):
    name = "vulkan"
    suffixes = (*_GLSL, BUILT)
    platforms = ("vulkan",)
    options = VulkanOptions
    needs = ("grid",)
    takes = ("block", "defines")
    flush_subnormals = True
    keeps_nans = False  # Vulkan lets a driver assume that there are none
    unguarded = "length() would count it"
    head = r"\b(?:(?P<entry>void(?=\s+main\b))|\w+)\s+(?P<name>(?!(?:if|for|while)\b)\w+)\s*\("
    runtime_module = f"{__name__}.runtime"

    def closure(self, tree: Tree, code: Code, macros: Macros = ()) -> Closure:
        if all(path.endswith(BUILT) for path in code.sources):
            return Closure(tree, code.sources)
        search = search_of(VulkanOptions.of(code).flags)
        search = replace(search, folders=(*search.folders, *include_folders(code)))
        return includes.closure(tree, code.sources, search, directives.scan, _GLSL)

    def code_of(self, text: str) -> str:
        return directives.without_comments(text)

    def holds_kernels(self, path: str, text: str) -> bool:
        if path.endswith(".glsl"):
            return not re.search(_GRAPHICS, self.code_of(text))
        return path.endswith(self.suffixes)

    def shows_calls(self, code: Code) -> bool:
        return not any(path.endswith(BUILT) for path in code.sources)


def include_folders(code: Code) -> tuple[str, ...]:
    """Several sources are compiled as one text, which has to find what lies beside each."""
    beside = [posixpath.dirname(path) or "." for path in code.sources] if code.sources[1:] else []
    return (*dict.fromkeys(beside), *VulkanOptions.of(code).include)


VULKAN = Vulkan()

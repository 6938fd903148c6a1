"""Compiling, launching and timing kernels. Each back end is a folder, and a line here.

A folder's `__init__` holds a `model.Backend`, which is all that planning needs. Its `runtime`
meets `base.Runtime`, and is imported only to compile or launch.
"""

from __future__ import annotations

from kernel_ledger.backends import cuda, python, vulkan, wgpu
from kernel_ledger.backends.model import Backend
from kernel_ledger.core.devices import Platform, is_on

BACKENDS: dict[str, Backend] = {
    one.name: one for one in (wgpu.WGPU, vulkan.VULKAN, cuda.CUDA, python.PYTHON)
}


def backend_for(path: str) -> Backend | None:
    """The back end that a source has by default."""
    return next((one for one in BACKENDS.values() if path.endswith(one.suffixes)), None)


def platform_of(slug: str) -> Platform | None:
    platforms = (platform for one in BACKENDS.values() for platform in one.platforms)
    return next((platform for platform in platforms if is_on(slug, platform)), None)

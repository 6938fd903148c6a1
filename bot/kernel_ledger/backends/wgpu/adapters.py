"""Finding wgpu's adapters, and naming them as the ledger does."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import wgpu
from wgpu.backends import wgpu_native
from wgpu.backends.wgpu_native.extras import set_instance_extras

from kernel_ledger.backends.base import NoDeviceError
from kernel_ledger.core.devices import Device, slugify

_APIS = ("Vulkan", "Metal", "D3D12")
_KINDS = ("DiscreteGPU", "IntegratedGPU", "VirtualGPU", "Unknown", "CPU")
_NONE = (
    "wgpu found no Vulkan, Metal or Direct3D 12 adapter. On Debian or Ubuntu, "
    "`apt-get install libvulkan1 mesa-vulkan-drivers` adds one that runs on the CPU. "
    "An NVIDIA card needs libvulkan1, libegl1 and the driver's graphics libraries "
    "(in a container, NVIDIA_DRIVER_CAPABILITIES=all)"
)


def adapters() -> list[tuple[Device, Any]]:
    """The preferred one first. Of two cards of one model, only the first is listed."""
    usable = [adapter for adapter in _enumerate() if adapter.info["backend_type"] in _APIS]
    found: dict[str, tuple[Device, Any]] = {}
    for adapter in sorted(usable, key=lambda adapter: _rank(adapter.info)):
        device = describe(adapter.info)
        found.setdefault(device.slug, (device, adapter))
    if not found:
        raise NoDeviceError(_NONE)
    return list(found.values())


def choose(wanted: str | None) -> tuple[Device, Any]:
    found = adapters()
    for device, adapter in found:
        if device.matches(wanted):
            return device, adapter
    slugs = ", ".join(device.slug for device, _ in found)
    raise NoDeviceError(f"no wgpu adapter matches {wanted!r}; this machine has {slugs}")


def describe(info: Mapping[str, Any]) -> Device:
    slug = slugify("wgpu", info["backend_type"], info["device"])[:100]
    if info["adapter_type"] == "CPU" and not Device(slug=slug).software:
        slug += "-software"
    # wgpu puts the driver's name under "vendor", and its version under "description".
    driver = " ".join(part for part in (info["vendor"], info["description"]) if part)
    native = ".".join(map(str, wgpu_native.lib_version_info))
    compiler = f"wgpu {wgpu.__version__}, wgpu-native {native}"
    return Device(slug=slug, name=info["device"], driver=driver, compiler=compiler)


def _rank(info: Mapping[str, Any]) -> tuple[int, int]:
    kind = info["adapter_type"] if info["adapter_type"] in _KINDS else "Unknown"
    return _KINDS.index(kind), _APIS.index(info["backend_type"])


@cache
def _enumerate() -> list[Any]:
    # Mesa's layer for choosing a GPU looks for a display, and complains on stderr without one.
    os.environ.setdefault("NODEVICE_SELECT", "1")
    # Every error also arrives as an exception, where it can be given its original place.
    logging.getLogger("wgpu").setLevel(logging.CRITICAL)
    with suppress(RuntimeError):  # the process already uses wgpu, and has started OpenGL
        set_instance_extras(backends=["Primary"])
    return list(wgpu.gpu.enumerate_adapters_sync())

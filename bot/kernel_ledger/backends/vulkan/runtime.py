"""Vulkan's devices and compiler. Only `devices` and `connect` import the `vulkan` package."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kernel_ledger.backends.base import NoDeviceError, Parameter, Signature
from kernel_ledger.backends.dispatch import Dispatch
from kernel_ledger.backends.layout import tensor_parameter, value_parameter
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.vulkan.arguments import match
from kernel_ledger.backends.vulkan.reflection import Block, Entry, Module
from kernel_ledger.backends.vulkan.shaders import Builder
from kernel_ledger.backends.vulkan.specialization import specialize
from kernel_ledger.core.devices import Device, Platform

if TYPE_CHECKING:
    from kernel_ledger.backends.vulkan.adapters import Adapter
    from kernel_ledger.backends.vulkan.context import Context

_REMEDY = (
    "On Debian or Ubuntu, `apt-get install libvulkan1 mesa-vulkan-drivers` adds a device that "
    "runs on the CPU. An NVIDIA card needs libvulkan1, libegl1 and the driver's graphics "
    "libraries (in a container, NVIDIA_DRIVER_CAPABILITIES=all)"
)


def devices(platform: Platform) -> list[Device]:
    return [adapter.device for adapter in _adapters()]


def connect(platform: Platform, wanted: str | None) -> Context:
    found = _adapters()
    from kernel_ledger.backends.vulkan.context import Context

    for adapter in found:
        if adapter.device.matches(wanted):
            return Context(adapter)
    slugs = ", ".join(adapter.device.slug for adapter in found)
    raise NoDeviceError(f"no Vulkan device matches {wanted!r}; this machine has {slugs}")


def compile_only(root: Path, code: Code, steps: Sequence[Dispatch]) -> None:
    builder = Builder(root, code)
    for step in steps:
        match(builder, step)


def signatures(root: Path, code: Code) -> list[Signature]:
    """Macros that the source needs come as -D in `flags`."""
    module = Builder(root, code).shader(Dispatch("", ()))[0].declared
    return [_signature(module, entry) for entry in module.entries.values()]


def _adapters() -> list[Adapter]:
    try:
        from kernel_ledger.backends.vulkan.adapters import adapters

        return adapters()
    except OSError:
        raise NoDeviceError(f"Vulkan's loader was not found. {_REMEDY}") from None
    except NoDeviceError as error:
        raise NoDeviceError(f"{error}. {_REMEDY}") from None


def _signature(module: Module, entry: Entry) -> Signature:
    """The bindings that it uses, in order and each once, and then its push constants."""
    places: dict[object, Block] = {}
    for block in sorted(module.blocks, key=lambda block: (block.space == "push", block.place)):
        if block.id in entry.uses:
            places.setdefault((block.space == "push", block.place), block)
    defaults = specialize(module, entry, Dispatch(entry.name, ()), {})
    size = module.workgroup_size(entry, defaults)
    is_open = size == (1, 1, 1) and any(id_ is not None for id_ in module.size_ids(entry))
    return Signature(entry.name, tuple(map(_parameter, places.values())), None if is_open else size)


def _parameter(block: Block) -> Parameter:
    if block.space == "other":
        return Parameter(block.name, "tensor")
    if block.space == "storage" and (block.writable or block.type.holds_a_tensor):
        return tensor_parameter(block.name, block.type, block.writable)
    return value_parameter(block.name, block.type)

"""Finding Vulkan's devices, what each can do, and naming them as the ledger does."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import vulkan as vk

from kernel_ledger.backends.base import NoDeviceError
from kernel_ledger.backends.vulkan import features, glslc
from kernel_ledger.core.devices import Device, slugify

_KINDS = (
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_OTHER,
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU,
)
_VULKAN_1_2, _VULKAN_1_3 = vk.VK_MAKE_VERSION(1, 2, 0), vk.VK_MAKE_VERSION(1, 3, 0)
# Each with the struct that holds its features, if it has any.
_EXTENSIONS = {
    "VK_EXT_shader_atomic_float": vk.VkPhysicalDeviceShaderAtomicFloatFeaturesEXT,
    "VK_EXT_shader_subgroup_ballot": None,
    "VK_EXT_shader_subgroup_vote": None,
    "VK_KHR_cooperative_matrix": vk.VkPhysicalDeviceCooperativeMatrixFeaturesKHR,
    "VK_KHR_shader_non_semantic_info": None,
    "VK_KHR_shader_subgroup_uniform_control_flow": (
        vk.VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR
    ),
    "VK_KHR_workgroup_memory_explicit_layout": (
        vk.VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR
    ),
}
_COMPONENTS = ("f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64")


class Adapter:
    """A physical device."""

    def __init__(self, instance: Any, handle: Any) -> None:
        self._instance = instance
        self.handle = handle
        self._modern = vk.vkGetPhysicalDeviceProperties(handle).apiVersion >= _VULKAN_1_3
        self._of_1_3 = vk.VkPhysicalDeviceVulkan13Properties()
        self._of_1_2 = vk.VkPhysicalDeviceVulkan12Properties(
            pNext=self._of_1_3 if self._modern else None
        )
        self._of_1_1 = vk.VkPhysicalDeviceVulkan11Properties(pNext=self._of_1_2)
        self._properties = vk.VkPhysicalDeviceProperties2(pNext=self._of_1_1)
        vk.vkGetPhysicalDeviceProperties2(handle, self._properties)
        self.limits = self._properties.properties.limits
        self.kind: int = self._properties.properties.deviceType
        self.subgroup_size: int = self._of_1_1.subgroupSize
        self.most_subgroups: int = self._of_1_3.maxComputeWorkgroupSubgroups  # of a required size
        self.largest_buffer: int = self._of_1_1.maxMemoryAllocationSize
        if self._modern:
            self.largest_buffer = min(self.largest_buffer, self._of_1_3.maxBufferSize)

    @cached_property
    def device(self) -> Device:
        name = _text(self._properties.properties.deviceName)
        slug = slugify("vulkan", name)[:100]
        if self.kind == vk.VK_PHYSICAL_DEVICE_TYPE_CPU and not Device(slug=slug).software:
            slug += "-software"
        driver = f"{_text(self._of_1_2.driverName)} {_text(self._of_1_2.driverInfo)}"
        return Device(slug=slug, name=name, driver=driver.strip(), compiler=glslc.version())

    @cached_property
    def extensions(self) -> list[str]:
        """Those that are of use."""
        found = vk.vkEnumerateDeviceExtensionProperties(self.handle, None)
        return sorted({one.extensionName for one in found} & _EXTENSIONS.keys())

    @cached_property
    def features(self) -> list[Any]:
        """A chain of structs, its head first, with only the wanted features left on."""
        kinds = [vk.VkPhysicalDeviceVulkan11Features, vk.VkPhysicalDeviceVulkan12Features]
        kinds += [vk.VkPhysicalDeviceVulkan13Features] if self._modern else []
        kinds += filter(None, map(_EXTENSIONS.get, self.extensions))
        chain: list[Any] = []
        for kind in (*kinds, vk.VkPhysicalDeviceFeatures2):
            chain.insert(0, kind(pNext=chain[0] if chain else None))
        vk.vkGetPhysicalDeviceFeatures2(self.handle, chain[0])
        for struct in (chain[0].features, *chain[1:]):
            for name in set(_set_fields(struct)) - features.WANTED:
                setattr(struct, name, vk.VK_FALSE)
        return chain

    @cached_property
    def abilities(self) -> frozenset[str]:
        """By the names that `features.needs` gives."""
        structs = (self.features[0].features, *self.features[1:], self._of_1_2)
        names = {name for struct in structs for name in _set_fields(struct)}
        operations = self._of_1_1.subgroupSupportedOperations
        names |= {n for bit, n in enumerate(features.SUBGROUP_OPERATIONS) if operations >> bit & 1}
        names |= {"SPIR-V 1.6"} if self._modern else set()
        products = self._products() if "cooperativeMatrix" in names else ()
        return frozenset((*names, *self.extensions, *products))

    def can_require(self, size: int) -> bool:
        """Whether a pipeline may ask for subgroups of this size."""
        sizes = self._of_1_3
        return bool(
            "subgroupSizeControl" in self.abilities
            and sizes.requiredSubgroupSizeStages & vk.VK_SHADER_STAGE_COMPUTE_BIT
            and sizes.minSubgroupSize <= size <= sizes.maxSubgroupSize
        )

    def always_has(self, size: int) -> bool:
        return bool(self._of_1_3.minSubgroupSize == self._of_1_3.maxSubgroupSize == size)

    def _products(self) -> Iterator[str]:
        name = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"
        # The package's own wrapper leaves out the `sType` of the structs that it passes.
        address = vk.lib.vkGetInstanceProcAddr(self._instance, name.encode())
        query, count = vk.ffi.cast(f"PFN_{name}", address), vk.ffi.new("uint32_t*")
        query(self.handle, count, vk.ffi.NULL)
        empty = {"sType": vk.VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR}
        found = vk.ffi.new("VkCooperativeMatrixPropertiesKHR[]", [empty] * count[0])
        query(self.handle, count, found)
        for one in found:
            m, n, k = one.MSize, one.NSize, one.KSize
            sides = (m, k, one.AType), (k, n, one.BType), (m, n, one.CType), (m, n, one.ResultType)
            if all(kind < len(_COMPONENTS) for *_, kind in sides):
                yield features.product(
                    *(features.matrix(r, c, _COMPONENTS[t]) for r, c, t in sides)
                )


def adapters() -> list[Adapter]:
    """The preferred one first. Of two cards of one model, only the first is listed."""
    # Mesa's layer for choosing a GPU looks for a display, and complains on stderr without one.
    os.environ.setdefault("NODEVICE_SELECT", "1")
    application = vk.VkApplicationInfo(pApplicationName="kernel-ledger", apiVersion=_VULKAN_1_3)
    try:
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        handles = list(vk.vkEnumeratePhysicalDevices(instance))
    except vk.VkError as error:
        raise NoDeviceError(f"Vulkan does not start ({type(error).__name__})") from None
    usable = [
        Adapter(instance, handle)
        for handle in handles
        if vk.vkGetPhysicalDeviceProperties(handle).apiVersion >= _VULKAN_1_2
    ]
    found: dict[str, Adapter] = {}
    for adapter in sorted(usable, key=lambda adapter: _KINDS.index(adapter.kind)):
        found.setdefault(adapter.device.slug, adapter)
    if not found:
        raise NoDeviceError("no device has Vulkan 1.2 or later")
    return list(found.values())


def _set_fields(struct: Any) -> list[str]:
    fields = vk.ffi.typeof(struct).fields
    flags = (name for name, field in fields if field.type.kind == "primitive" and name != "sType")
    return [name for name in flags if getattr(struct, name)]


def _text(characters: Any) -> str:
    return str(vk.ffi.string(characters).decode("utf-8", "replace"))

"""A module as one device runs it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import vulkan as vk

from kernel_ledger.backends.base import KernelError, NoDeviceError, UnlaunchableError
from kernel_ledger.backends.vulkan import features, patches
from kernel_ledger.backends.vulkan.adapters import Adapter
from kernel_ledger.backends.vulkan.queue import Queue
from kernel_ledger.backends.vulkan.reflection import Place
from kernel_ledger.backends.vulkan.shaders import Shader

STORAGE, UNIFORM = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT
# The package's own module leaves this one out.
_FULL_SUBGROUPS = vk.lib.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT


@dataclass(frozen=True)
class Recipe:
    """All that a pipeline is made from."""

    shader: Shader
    entry: str
    constants: tuple[tuple[int, bytes], ...]
    descriptors: tuple[tuple[Place, int], ...]  # each with its type
    push_bytes: int
    subgroup_size: int | None
    lead: int  # see `patches.shifted`
    probe: Place | None  # see `patches.probed`


class Pipeline:
    def __init__(self, queue: Queue, recipe: Recipe) -> None:
        self._queue = queue
        _check_features(queue.adapter, recipe)
        _check_limits(queue.adapter, recipe)
        subgroups = _subgroups(queue.adapter, recipe)
        try:
            self._lay_out(recipe)
            self.handle = self._compile(recipe, subgroups)
        except vk.VkError as error:
            message = f"the driver does not compile it ({type(error).__name__})"
            raise KernelError(message, recipe.shader.source) from None

    def __del__(self) -> None:
        if hasattr(self, "handle"):
            self._queue.retire(vk.vkDestroyPipeline, self.handle)
            self._queue.retire(vk.vkDestroyPipelineLayout, self.layout)
            for layout in self.set_layouts:
                self._queue.retire(vk.vkDestroyDescriptorSetLayout, layout)

    def _lay_out(self, recipe: Recipe) -> None:
        device, self.set_layouts = self._queue.device, []
        for number in range(_set_count(recipe)):
            bindings = [
                vk.VkDescriptorSetLayoutBinding(index, kind, 1, COMPUTE)
                for (group, index), kind in recipe.descriptors
                if group == number
            ]
            wanted = vk.VkDescriptorSetLayoutCreateInfo(pBindings=bindings)
            self.set_layouts.append(vk.vkCreateDescriptorSetLayout(device, wanted, None))
        push = [vk.VkPushConstantRange(COMPUTE, 0, recipe.push_bytes)] if recipe.push_bytes else []
        wanted = vk.VkPipelineLayoutCreateInfo(
            pSetLayouts=self.set_layouts, pPushConstantRanges=push
        )
        self.layout = vk.vkCreatePipelineLayout(device, wanted, None)

    def _compile(self, recipe: Recipe, subgroups: Mapping[str, Any]) -> Any:
        # A struct does not keep alive what it points at, so each of them has a name here.
        device, code = self._queue.device, _code(recipe)
        wanted = vk.VkShaderModuleCreateInfo(codeSize=len(code), pCode=code)
        module = vk.vkCreateShaderModule(device, wanted, None)
        data = vk.ffi.from_buffer(b"".join(value for _, value in recipe.constants))
        starts = accumulate((len(value) for _, value in recipe.constants), initial=0)
        entries = [
            vk.VkSpecializationMapEntry(spec_id, start, len(value))
            for (spec_id, value), start in zip(recipe.constants, starts, strict=False)
        ]
        constants = vk.VkSpecializationInfo(pMapEntries=entries, dataSize=len(data), pData=data)
        stage = vk.VkPipelineShaderStageCreateInfo(
            stage=COMPUTE,
            module=module,
            pName=recipe.entry,
            pSpecializationInfo=constants if entries else None,
            **subgroups,
        )
        pipeline = vk.VkComputePipelineCreateInfo(stage=stage, layout=self.layout)
        try:
            return vk.vkCreateComputePipelines(device, vk.VK_NULL_HANDLE, 1, pipeline, None)[0]
        finally:
            vk.vkDestroyShaderModule(device, module, None)


def _code(recipe: Recipe) -> bytes:
    module = recipe.shader.module
    if not (recipe.lead or recipe.probe):
        return module.data
    binary = patches.shifted(module, recipe.lead)
    if recipe.probe:
        binary = patches.probed(binary, module.entries[recipe.entry].function, recipe.probe)
    return bytes(binary)


def _set_count(recipe: Recipe) -> int:
    return max((group + 1 for (group, _), _ in recipe.descriptors), default=0)


def _workgroup_size(recipe: Recipe) -> Sequence[int]:
    module = recipe.shader.declared
    return module.workgroup_size(module.entries[recipe.entry], dict(recipe.constants))


def _lacks(adapter: Adapter, what: str) -> NoDeviceError:
    """That is no fault of the kernel's, and no pass either: another device has to measure it."""
    return NoDeviceError(
        f"it was not tried, since {adapter.device.slug} lacks {what}; "
        "measure it on another device, and say in `devices` where it runs"
    )


def _check_features(adapter: Adapter, recipe: Recipe) -> None:
    module = recipe.shader.module
    needs = features.needs(module, module.entries[recipe.entry], dict(recipe.constants))
    if lacking := [names[0] for names in needs if adapter.abilities.isdisjoint(names)]:
        if "cooperativeMatrix" in lacking:
            lacking = [name for name in lacking if "product" not in name]
        raise _lacks(adapter, ", ".join(dict.fromkeys(lacking)))
    if recipe.push_bytes > (limit := adapter.limits.maxPushConstantsSize):
        raise _lacks(
            adapter, f"room for {recipe.push_bytes} bytes of push constants (it has {limit})"
        )


def _check_limits(adapter: Adapter, recipe: Recipe) -> None:
    """Past a limit, Vulkan reports nothing and promises nothing."""
    limits, module, size = adapter.limits, recipe.shader.module, _workgroup_size(recipe)
    if 0 in size:
        raise UnlaunchableError(f"its workgroup is {list(size)}, which is empty")
    shared = module.shared_bytes(module.entries[recipe.entry], dict(recipe.constants))
    kinds = Counter(kind for _, kind in recipe.descriptors)
    sides = zip("xyz", size, limits.maxComputeWorkGroupSize, strict=True)
    for what, count, limit in (
        ("invocations in a workgroup", math.prod(size), limits.maxComputeWorkGroupInvocations),
        *((f"invocations along {axis}", length, most) for axis, length, most in sides),
        ("bytes of shared memory", shared, limits.maxComputeSharedMemorySize),
        ("descriptor sets", _set_count(recipe), limits.maxBoundDescriptorSets),
        ("storage buffers", kinds[STORAGE], limits.maxPerStageDescriptorStorageBuffers),
        ("uniform buffers", kinds[UNIFORM], limits.maxPerStageDescriptorUniformBuffers),
    ):
        if count > limit:
            raise UnlaunchableError(f"it has {count:,} {what}, and this device allows {limit:,}")


def _subgroups(adapter: Adapter, recipe: Recipe) -> dict[str, Any]:
    """What the stage is to say of them. A cooperative matrix needs every subgroup to be full."""
    required, size, stage = recipe.subgroup_size, _workgroup_size(recipe), dict[str, Any]()
    if required and adapter.can_require(required):
        if math.prod(size) > required * adapter.most_subgroups:
            allowed = f"this device allows {adapter.most_subgroups} subgroups of {required}"
            raise UnlaunchableError(f"its workgroup is {list(size)}, and {allowed}")
        kind = vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo
        stage["pNext"] = kind(requiredSubgroupSize=required)
    elif required and not adapter.always_has(required):
        raise _lacks(adapter, f"subgroups of {required}")
    width = required or adapter.subgroup_size
    cooperates = features.COOPERATIVE_MATRIX in recipe.shader.module.capabilities
    if cooperates and size[0] % width:
        raise _lacks(
            adapter, f"subgroups that divide its workgroup's {size[0]} (they have {width})"
        )
    full = (required or cooperates) and size[0] % width == 0
    if full and "computeFullSubgroups" in adapter.abilities:
        stage["flags"] = _FULL_SUBGROUPS
    return stage

"""What a module needs of a device, by the names that Vulkan gives its features."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from kernel_ledger.backends.vulkan.constants import value_of
from kernel_ledger.backends.vulkan.layout import type_of
from kernel_ledger.backends.vulkan.reflection import Entry, Module
from kernel_ledger.backends.vulkan.spirv import Op

# The bits of `subgroupSupportedOperations`, and the capabilities from 61 on.
SUBGROUP_OPERATIONS = tuple(
    f"subgroup operations ({kind})"
    for kind in (
        "basic",
        "vote",
        "arithmetic",
        "ballot",
        "shuffle",
        "relative",
        "clustered",
        "quad",
    )
)
COOPERATIVE_MATRIX = 6022

# For each SPIR-V capability, the features of which it takes one.
_CAPABILITIES: dict[int, tuple[str, ...]] = {
    **dict.fromkeys((0, 1, 4437), ()),
    **dict.fromkeys(range(4464, 4469), ()),  # float controls, which are checked by their width
    **{61 + bit: (name,) for bit, name in enumerate(SUBGROUP_OPERATIONS)},
    9: ("shaderFloat16",),
    10: ("shaderFloat64",),
    11: ("shaderInt64",),
    12: ("shaderBufferInt64Atomics", "shaderSharedInt64Atomics"),
    22: ("shaderInt16",),
    39: ("shaderInt8",),
    4423: ("VK_EXT_shader_subgroup_ballot",),
    4428: ("workgroupMemoryExplicitLayout",),
    4429: ("workgroupMemoryExplicitLayout8BitAccess",),
    4430: ("workgroupMemoryExplicitLayout16BitAccess",),
    4431: ("VK_EXT_shader_subgroup_vote",),
    4433: ("storageBuffer16BitAccess",),
    4434: ("uniformAndStorageBuffer16BitAccess",),
    4435: ("storagePushConstant16",),
    4441: ("variablePointersStorageBuffer",),
    4442: ("variablePointers",),
    4448: ("storageBuffer8BitAccess",),
    4449: ("uniformAndStorageBuffer8BitAccess",),
    4450: ("storagePushConstant8",),
    5345: ("vulkanMemoryModel",),
    5346: ("vulkanMemoryModelDeviceScope",),
    5347: ("bufferDeviceAddress",),
    **dict.fromkeys(range(6016, 6020), ("shaderIntegerDotProduct",)),
    COOPERATIVE_MATRIX: ("cooperativeMatrix",),
    6033: ("shaderBufferFloat32AtomicAdd", "shaderSharedFloat32AtomicAdd"),
    6034: ("shaderBufferFloat64AtomicAdd", "shaderSharedFloat64AtomicAdd"),
}
_FLOAT_CONTROLS = {
    4459: "DenormPreserve",
    4460: "DenormFlushToZero",
    4461: "SignedZeroInfNanPreserve",
    4462: "RoundingModeRTE",
    4463: "RoundingModeRTZ",
}
_UNIFORM_CONTROL_FLOW, _MAXIMAL_RECONVERGENCE = 4421, 6023  # execution modes

# A device is opened with those of these that it has, and with no robust access.
WANTED = frozenset(name for names in _CAPABILITIES.values() for name in names) | {
    # No capability tells of these.
    *("scalarBlockLayout", "uniformBufferStandardLayout", "shaderSubgroupExtendedTypes"),
    *("subgroupBroadcastDynamicId", "shaderZeroInitializeWorkgroupMemory", "maintenance4"),
    *("vulkanMemoryModelAvailabilityVisibilityChains", "shaderSubgroupUniformControlFlow"),
    *("shaderBufferFloat32Atomics", "shaderSharedFloat32Atomics"),
    *("shaderBufferFloat64Atomics", "shaderSharedFloat64Atomics"),
    *("workgroupMemoryExplicitLayoutScalarBlockLayout", "subgroupSizeControl"),
    "computeFullSubgroups",
}


def needs(module: Module, entry: Entry, given: Mapping[int, bytes]) -> Iterator[tuple[str, ...]]:
    """Of each tuple, a device must have one."""
    if module.binary.version > (1, 5):
        yield ("SPIR-V {}.{}".format(*module.binary.version),)
    for capability in sorted(module.capabilities):
        unknown = (f"SPIR-V's capability {capability} (kernel-ledger can't enable it)",)
        if names := _CAPABILITIES.get(capability, unknown):
            yield names
    for mode, *operands in entry.modes:
        if mode in _FLOAT_CONTROLS:
            yield (f"shader{_FLOAT_CONTROLS[mode]}Float{operands[0]}",)
        elif mode == _UNIFORM_CONTROL_FLOW:
            yield ("shaderSubgroupUniformControlFlow",)
        elif mode == _MAXIMAL_RECONVERGENCE:
            yield ("shaderMaximalReconvergence (kernel-ledger can't enable it)",)
    if COOPERATIVE_MATRIX in module.capabilities:
        yield from ((name,) for name in _matrices(module, given))


def matrix(rows: int, columns: int, dtype: str) -> str:
    return f"{rows}×{columns} {dtype}"


def product(a: str, b: str, c: str, result: str) -> str:
    return f"the cooperative product {a} · {b} + {c} → {result}"


def _matrices(module: Module, given: Mapping[int, bytes]) -> Iterator[str]:
    types, values = {}, {}
    for id_, (op, operands) in module.definitions.items():
        if op == Op.TYPE_COOPERATIVE_MATRIX:
            rows, columns = (value_of(module, size, given) for size in operands[3:5])
            if rows is not None and columns is not None:
                types[id_] = matrix(rows, columns, type_of(module, operands[1], given).name)
    for op, operands in (*module.definitions.values(), *module.body()):
        if operands[1:] and operands[0] in types and op != Op.TYPE_COOPERATIVE_MATRIX:
            values[operands[1]] = types[operands[0]]
        if op == Op.COOPERATIVE_MATRIX_MUL_ADD and all(id_ in values for id_ in operands[1:5]):
            result, a, b, c = (values[id_] for id_ in operands[1:5])
            yield product(a, b, c, result)

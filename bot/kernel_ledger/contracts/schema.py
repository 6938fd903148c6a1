"""The keys of a contract file, as pydantic checks them and `kernel-ledger schema` prints them."""

from __future__ import annotations

import dataclasses
from functools import cache
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import BeforeValidator, Field, create_model

from kernel_ledger.backends import BACKENDS
from kernel_ledger.backends.model import Backend
from kernel_ledger.claims import KINDS
from kernel_ledger.claims.base import Claim
from kernel_ledger.contracts.claim_keys import claim_keys, waive_keys
from kernel_ledger.contracts.op_keys import Choices, InputKeys, OutputKeys, Shapes, StatedOp
from kernel_ledger.core.fields import (
    Args,
    Bounds,
    DTypeName,
    Extent,
    Formula,
    Names,
    Paths,
    Shape,
    for_all,
)
from kernel_ledger.core.validation import Keys, expected, on_demand

MAX_CASES = 256
# A back end says which of these mean something to it.
OPTIONAL = ("grid", "block", "shared", "defines", "returns")


class ScratchKeys(Keys):
    shape: Shape
    dtype: DTypeName = "f32"


class StepKeys(Keys):
    source: Paths = Field([], description="A file, or a list that is joined in order.")
    entry: str = Field("main", description="The entry point, function or template instance.")
    args: Args | None = Field(None, description="Bindings or parameters, in order or by name.")
    grid: Extent | None = Field(None, description="Workgroup or block counts.")
    block: Extent | None = Field(None, description="The threads of a block.")
    shared: Formula | None = Field(None, description="Dynamic shared bytes.")
    defines: dict[str, Formula | None] = Field({}, description="Macros, or overrides.")


_Inputs = Annotated[dict[str, InputKeys], on_demand(dict[str, InputKeys])]
_Outputs = Annotated[dict[str, OutputKeys], on_demand(dict[str, OutputKeys])]
_Scratch = Annotated[dict[str, ScratchKeys], on_demand(dict[str, ScratchKeys])]
_Steps = Annotated[list[StepKeys], on_demand(Annotated[list[StepKeys], Field(max_length=64)])]


class KernelKeys(StepKeys):
    """Without those of back ends and claims, which `kernel_keys` adds."""

    op: StatedOp = Field(
        None, description="A catalogue name, a formula, tensors with a reference, or a backward."
    )
    dtype: Annotated[
        dict[str, DTypeName],
        BeforeValidator(for_all, json_schema_input_type=DTypeName | dict[str, DTypeName]),
    ] = Field({}, description="One for all tensors, or a map by tensor; f32 by default.")
    params: dict[str, Annotated[Choices, Field(min_length=1, max_length=32)]] = Field(
        {}, description="The op's parameters: a value, or a list to try."
    )
    inputs: _Inputs = Field({}, description="The values of each input.")
    outputs: _Outputs = Field({}, description="How each output is judged.")
    cases: Shapes | None = Field(
        None, max_length=MAX_CASES, description="Sizes, in place of the op's model shapes."
    )
    requires: Formula | None = Field(None, description="What the kernel demands of sizes.")
    devices: Formula | None = Field(None, description="Where it runs, such as 89 <= cc < 100.")
    flush_subnormals: bool | None = Field(None, description="A subnormal may count as zero.")
    claims: Keys | None = None
    relative_floor: Bounds = Field(
        {}, description="The least divisor in max_relative, or a map by output; 1 by default."
    )
    waive: Keys | None = None
    matrix: dict[str, Annotated[list[Any], Field(min_length=1)]] | list[dict[str, Any]] = Field(
        {}, description="One kernel for each combination or row, with ${NAME} replaced."
    )

    backend: str | None = None
    steps: _Steps = Field([], description="Launches in a row.")
    scratch: _Scratch = Field({}, description="Buffers between the steps.")
    buffers: dict[str, Names] = Field({}, description="Tensors that share one buffer.")
    layouts: Annotated[
        Names | dict[str, Names] | None, expected("a list of layouts, or a map of lists by tensor")
    ] = Field(None, description="The layouts to try: a list, or a map by tensor.")
    let: dict[str, Formula] = Field({}, max_length=64, description="Names for expressions.")
    inplace: dict[str, str] = Field({}, description="Outputs that overwrite an input.")
    zeroed: Names = Field([], description="What the caller clears first.")
    depends: Paths = Field([], description="More files (globs) that belong to the revision.")
    returns: Names = Field([], description="What a launcher returns; _ drops a value.")
    gradients: Names = Field([], description="Inputs of a torch kernel that require a gradient.")
    pythonpath: Paths = Field([], description="Import roots.")


class FileKeys(Keys):
    """Each kernel is checked apart, so that one mistake does not hide the others."""

    version: Literal[1, 2]
    defaults: dict[str, Any] | None = None
    kernels: dict[str, Any] | None


def kernel_keys() -> type[KernelKeys]:
    """All that a kernel may say. Only its own back end checks a back end's keys."""
    registered: tuple[Any, ...] = (tuple(BACKENDS.values()), tuple(KINDS))
    return _kernel_keys(*registered)


@cache
def _kernel_keys(backends: tuple[Backend, ...], kinds: tuple[type[Claim], ...]) -> type[KernelKeys]:
    names: Any = Literal.__getitem__(tuple(backend.name for backend in backends))
    fields: dict[str, Any] = {
        field.name: (Any, None) for one in backends for field in dataclasses.fields(one.options)
    }
    described = Field(None, description="By default, the source's suffix tells.")
    for key, (form, description) in (item for kind in kinds for item in kind.kernel_keys.items()):
        fields[key] = (form, Field(None, description=description))
    fields |= {
        "backend": (names | None, described),
        "claims": (claim_keys(kinds) | None, None),
        "waive": (Annotated[Any, on_demand(waive_keys(kinds) | None)], None),
    }
    return create_model("KernelKeys", __base__=KernelKeys, **fields)


@cache
def option_keys(backend: Backend) -> type[Keys]:
    types = get_type_hints(backend.options, include_extras=True)
    fields: dict[str, Any] = {
        one.name: (types[one.name], Field(one.default, description=one.metadata["description"]))
        for one in dataclasses.fields(backend.options)
    }
    return create_model(backend.options.__name__, __base__=Keys, **fields)


def json_schema() -> dict[str, Any]:
    kernel = kernel_keys().model_json_schema()
    definitions = {**kernel.pop("$defs"), "Kernel": kernel}
    forms: dict[str, list[Any]] = {}
    for backend in BACKENDS.values():
        own = option_keys(backend).model_json_schema()
        definitions |= own.get("$defs", {})
        for key, form in own["properties"].items():
            if form not in forms.setdefault(key, []):
                forms[key].append(form)
    for key, (first, *others) in forms.items():
        kernel["properties"][key] = {"anyOf": [first, *others]} if others else first
    one = {"$ref": "#/$defs/Kernel"}
    # Until a matrix is written out, any of its kernel's values may be a "${NAME}".
    templated = {"type": "object", "required": ["matrix"]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "kernel-ledger contracts",
        "type": "object",
        "required": ["version", "kernels"],
        "additionalProperties": False,
        "properties": {
            "version": {"enum": [1, 2]},
            "defaults": one,
            "kernels": {"type": "object", "additionalProperties": {"anyOf": [one, templated]}},
        },
        "$defs": definitions,
    }

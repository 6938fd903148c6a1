"""Finding out whether a launch met lavapipe's loop cap.

The entry point's body becomes a function, and `loop_probe.wgsl` runs after it. The driver inlines
every call, so the body runs as it ships: all that is added comes after its last statement.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from kernel_ledger.backends.wgpu.reflection import Binding, Module
from kernel_ledger.backends.wgpu.syntax import spell

NAME = "kernel_ledger_probe"

_BODY = "kernel_ledger_body"
_PROBE = Path(__file__).with_suffix(".wgsl").read_text(encoding="utf-8")


def spare_binding(
    module: Module, used: Sequence[Binding], limits: Mapping[str, int]
) -> Binding | None:
    """A place for the probe's buffer, unless the kernel takes all that the device has."""
    if sum(b.space == "storage" for b in used) >= limits["max-storage-buffers-per-shader-stage"]:
        return None
    taken = {binding.index for binding in module.bindings.values() if binding.group == 0}
    index = next(index for index in itertools.count() if index not in taken)
    return Binding(NAME, 0, index, "storage", writable=True)


def probed(text: str, module: Module, entry: str, binding: Binding) -> str:
    """`text` has no comments. Every line keeps its number, and the entry its attributes."""
    head = re.search(rf"\bfn\s+{entry}\b[^{{]*", text)
    assert head
    parameters = module.declared[entry].fields
    names = ", ".join(one.name for one in parameters)
    declared = ", ".join(f"{one.name}: {spell(one.type)}" for one in parameters)
    between = f"{{ {_BODY}({names}); {NAME}_loops(); }} fn {_BODY}({declared}) "
    place = f"const kernel_ledger_binding = {binding.index};"
    return f"{text[: head.end()]}{between}{text[head.end() :]}\n{place}\n{_PROBE}"

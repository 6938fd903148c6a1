"""An open Vulkan device."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from kernel_ledger.backends.known_answer import gives_known_answer
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.vulkan import VULKAN
from kernel_ledger.backends.vulkan.adapters import Adapter
from kernel_ledger.backends.vulkan.program import Program
from kernel_ledger.backends.vulkan.queue import Queue


class Context:
    def __init__(self, adapter: Adapter) -> None:
        self.device = adapter.device
        self.queue = Queue(adapter)

    def load(self, root: Path, code: Code) -> Program:
        return Program(self.queue, root, code)

    def healthy(self) -> bool:
        return gives_known_answer(self._known_answer)

    @cached_property
    def _known_answer(self) -> Program:
        """Compiled beforehand, since a SPIR-V kernel needs no glslc."""
        return self.load(Path(__file__).parent, VULKAN.code(("known_answer.spv",)))

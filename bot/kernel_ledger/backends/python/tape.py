"""Sending gradients back through a torch kernel. Only the child process imports this."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from kernel_ledger.backends.base import KernelError
from kernel_ledger.backends.python.arrays import Array


class Tape:
    """One call's. With no `inputs` it does nothing, and needs no torch."""

    def __init__(self, tensors: Mapping[str, Array], inputs: Sequence[str]) -> None:
        self._given, self._inputs = tensors, inputs
        self._found: dict[str, Array] = {}
        self.tensors = {**tensors, **{name: self._watched(name) for name in inputs}}

    def backward(self, returned: Mapping[str, Array]) -> dict[str, Array]:
        """Each input's gradient, as `d_NAME`. None at all stands for zeros, as in torch."""
        if not self._inputs:
            return {}
        torch = importlib.import_module("torch")
        sent = {name: value for name, value in returned.items() if f"d_{name}" in self._given}
        for name in (name for name, value in sent.items() if not value.requires_grad):
            remedy = f"if that is meant, say `outputs: {{{name}: {{gradient: false}}}}`"
            raise KernelError(f"the {name} that it returns has no gradient function; {remedy}")
        incoming = [self._given[f"d_{name}"].reshape(value.shape) for name, value in sent.items()]
        torch.autograd.backward(list(sent.values()), incoming)
        found = {name: self._found.get(name) for name in self._inputs}
        return {
            f"d_{name}": torch.zeros_like(self._given[name]) if value is None else value
            for name, value in found.items()
        }

    def _watched(self, name: str) -> Array:
        anchor = importlib.import_module("torch").empty(0, requires_grad=True)
        return _source().apply(anchor, lambda: self._given[name].detach(), self._found, name)


def apart_from(values: Mapping[str, Array], targets: Mapping[str, Array]) -> dict[str, Array]:
    """With copies of those that lie where one of them is about to be stored."""
    taken = {targets[name].untyped_storage().data_ptr() for name in values}
    return {
        name: value.detach().clone() if value.untyped_storage().data_ptr() in taken else value
        for name, value in values.items()
    }


@cache
def _source() -> Any:
    """Makes a tensor pass for an earlier layer's result, which unlike a leaf may be overwritten."""

    class Source(importlib.import_module("torch").autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, _anchor: Array, make: Any, found: Any, name: str) -> Array:
            context.found, context.key = found, name
            return make()

        @staticmethod
        def backward(context: Any, gradient: Array) -> tuple[None, ...]:
            context.found[context.key] = gradient.to_dense()
            return None, None, None, None

    return Source

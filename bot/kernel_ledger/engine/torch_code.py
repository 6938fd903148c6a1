"""Running a contract's torch function on the CPU: a reference, or a baseline."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.floats import Array
from kernel_ledger.core.includes import Function
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.helpers import Helpers, shaped, wrong_result
from kernel_ledger.ops.model import Op


def run(
    helpers: Helpers,
    function: Function,
    op: Op,
    names: Mapping[str, Any],
    incoming: Tensors | None = None,
    dtypes: Mapping[str, DType] | None = None,
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Its results, and the gradients of `op.differentiated` if some are `incoming`.

    Floats are passed in float64, or in `dtypes`; then they come back in float64 all the same.
    """
    torch = _torch(function)

    def tensor(name: str, array: Array) -> Any:
        made = torch.from_numpy(array.copy())
        if array.dtype.kind in "iu":
            return made.long()  # as torch wants its indices
        narrow = dtypes and array.dtype.kind == "f" and dtypes[name].is_float
        return made.to(getattr(torch, dtypes[name].numpy_name)) if dtypes and narrow else made

    def array(name: str, value: Any) -> Array:
        if not isinstance(value, torch.Tensor):
            raise wrong_result(function, f"a {type(value).__name__} for {name}, not a torch tensor")
        if value.is_floating_point() and not dtypes and value.dtype != torch.float64:
            raise wrong_result(function, f"{name} as {value.dtype}, not float64")
        plain = value.detach().cpu()
        return np.asarray((plain.double() if plain.is_floating_point() else plain).numpy())

    def whole(call: Callable[[Mapping[str, Any]], Any]) -> Any:
        given = {k: tensor(k, v) if isinstance(v, np.ndarray) else v for k, v in names.items()}
        leaves = {name: given[name].requires_grad_() for name in op.differentiated if incoming}
        # Copies, so that it may work in place.
        results = op.by_name(call(given | {name: leaf.clone() for name, leaf in leaves.items()}))
        arrays = {name: array(name, value) for name, value in results.items()}
        pairs = []
        for name, gradient in (incoming or {}).items():
            if name not in results:
                raise wrong_result(function, f"no {name}")
            arrays[name] = _in_shape(function, arrays[name], gradient.shape)
            if results[name].requires_grad:
                sent = torch.from_numpy(gradient.copy()).reshape(results[name].shape)
                pairs.append((results[name], sent.to(results[name].dtype)))
        if incoming and not pairs:
            raise wrong_result(function, "results that no gradient flows back through")
        if pairs:  # From a scalar, since torch takes a second to import what checks any other.
            torch.stack([(result * sent).sum().double() for result, sent in pairs]).sum().backward()
        grads = {k: torch.zeros_like(v) if v.grad is None else v.grad for k, v in leaves.items()}
        return arrays, {name: array(name, value) for name, value in grads.items()}

    results, gradients = helpers.around(function, whole)
    known = (name for name in results if name in op.tensors)
    return results | {
        k: _in_shape(function, results[k], op.shape(k, names)) for k in known
    }, gradients


def _in_shape(function: Function, array: Array, shape: tuple[int, ...]) -> Array:
    """A loss has no axis in torch, and one of length 1 in a contract."""
    return shaped(
        function, array.reshape(shape) if array.ndim == 0 and {*shape} == {1} else array, shape
    )


def _torch(function: Function) -> Any:
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        message = f"{function} needs torch; install it where kernels are measured (CPU will do)"
        raise CheckError(message, fault="runner") from None
    torch.set_num_threads(1)  # so that its sums don't depend on the machine's cores
    return torch

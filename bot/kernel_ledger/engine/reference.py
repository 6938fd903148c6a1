"""What a kernel should give: the reference, run on its own copy of the kernel's inputs."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.core.includes import Function
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.engine import torch_code
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.gradients import gradients
from kernel_ledger.engine.helpers import ABSENT, Helpers, as_array, shaped, wrong_result
from kernel_ledger.ops.model import Values


class Reference:
    def __init__(self, root: Path, contract: Contract, clock: Clock) -> None:
        self.root = root
        self.contract = contract
        self.op = contract.op
        self.helpers = Helpers(root, contract, clock)
        # Outputs that only `valid` speaks of. Zeros stand in for them in `expected`.
        self.unanswered: set[str] = set()

    @property
    def description(self) -> str:
        op = self.op
        valid = (f"{one.valid} for {name}" for name, one in op.outputs.items() if one.valid)
        compared = not all(one.valid for one in op.outputs.values())
        name = f"{op.reference or op.builtin}{' and its gradients' * bool(op.forward)}"
        return "; ".join([*[f"{name}, in float64"][:compared], *valid])

    def encode(self, tensors: Tensors, values: Values) -> tuple[dict[str, Array], dict[str, Array]]:
        """What the kernel is given, and the drawn ones as the reference sees them.

        A backward kernel also gets the results that it would have saved, rounded to its dtypes.
        """
        given, seen = self.pack(tensors, values)
        dtypes = self.contract.dtypes
        if saved := [k for k in self.contract.inputs if self.op.inputs[k].role == "saved"]:
            results = self._results(seen, values)[0]
            for name in (name for name in saved if name not in results):
                raise self.contract.error(f"its reference gives no {name} to be saved", "op")
            given |= self.pack({k: floats.rounded(results[k], dtypes[k]) for k in saved}, values)[0]
        return given, seen

    def given(self, tensors: Tensors, values: Values) -> Tensors:
        """The first half of `encode`, which for most kernels takes no work."""
        inputs = self.contract.inputs
        plain = inputs.keys() == tensors.keys() and not any(one.encode for one in inputs.values())
        return tensors if plain else self.encode(tensors, values)[0]

    def pack(self, tensors: Tensors, values: Values) -> tuple[dict[str, Array], dict[str, Array]]:
        """As `encode`, for just these tensors."""
        given, seen = dict(tensors), {}
        for name, tensor in tensors.items():
            packing, plain = self.contract.inputs[name], tensor
            if packing.encode and packing.decode:
                given[name] = self.helpers.array(packing.encode, values, tensor.copy())
                plain = self.helpers.array(packing.decode, values, given[name].copy())
                shaped(packing.decode, plain, tensor.shape)
            seen[name] = self.as_seen(name, plain)
        return given, seen

    def as_seen(self, name: str, tensor: Array) -> Array:
        """Floats in float64, and integers as integers; with room to be summed, if they are data."""
        role = self.op.inputs[name].role if name in self.op.inputs else "data"
        if tensor.dtype.kind not in "iub":
            seen = floats.widened(tensor)
        elif role in ("index", "table") or self.contract.dtypes[name].is_float:
            seen = tensor.copy()
        elif self.op.formula and not any(one.valid for one in self.op.outputs.values()):
            seen = floats.widened(tensor)
        else:
            narrow = tensor.dtype.kind != "b" and tensor.itemsize < 8
            seen = tensor.astype(np.int64 if narrow else tensor.dtype)
        seen.flags.writeable = False
        return seen

    def names(self, seen: Tensors, values: Values) -> dict[str, Any]:
        """All that a function of the op's may ask for."""
        return {**values, **dict.fromkeys(self.op.inputs, ABSENT), **seen}

    def builtin_names(self, seen: Tensors, values: Values) -> dict[str, Any]:
        """The catalogue works on real numbers, whole or not, which must not wrap."""
        dtypes = self.contract.dtypes
        reals = {
            name: floats.widened(array) if dtypes[name].bits == 64 else array.astype(np.float64)
            for name, array in seen.items()
            if array.dtype.kind in "iub" and not self._is_an_index(name)
        }
        return {**values, **dict.fromkeys(self.op.inputs), **seen, **reals}

    def expected(self, seen: Tensors, values: Values) -> dict[str, Array]:
        op = self.op
        results, own = self._results(seen, values)
        outputs = {name: array for name, array in results.items() if name in op.outputs}
        if op.forward:
            with np.errstate(all="ignore"):
                outputs |= gradients(self, seen, values, own)
        for name in op.outputs.keys() - outputs.keys():
            self.unanswered.add(name)
            outputs[name] = np.zeros(op.shape(name, values))
        return outputs

    def generate(
        self, function: Function, name: str, names: Values, fetch: Callable[[str], Array]
    ) -> Array:
        """An input that the contract's own code makes. `fetch` gives any other input."""
        inputs = (one for one in self.helpers.parameters(function) if one in self.op.inputs)
        others = {
            one: self.as_seen(one, fetch(one)) if one in self.contract.inputs else ABSENT
            for one in inputs
        }
        try:
            table = self.helpers.array(function, {**names, **others})
        except CheckError as error:
            shape = " ".join(f"{size}={names[size]}" for size in self.op.sizes)
            message = f"{error.problem.message} (at {shape})"
            raise CheckError(message, file=error.problem.file, line=error.problem.line) from None
        dtype = self.contract.dtypes[name]
        if not dtype.is_float and (floats.rounded(table, dtype) != table).any():
            raise wrong_result(function, f"values that {name}, as {dtype}, can't hold")
        return shaped(function, table, self.op.shape(name, names))

    def others(self, seen: Tensors, values: Values, expected: Tensors) -> list[Tensors]:
        """The right answers beside the `expected` one."""
        found: list[Tensors] = [*self.flushed(seen, values)]
        empty = {k: one.empty for k, one in self.op.outputs.items() if one.empty is not None}
        if empty and not any(np.isnan(tensor).any() for tensor in seen.values()):
            filled = {k: np.where(np.isnan(expected[k]), v, expected[k]) for k, v in empty.items()}
            found.append({**expected, **filled})
        return found

    def flushed(self, seen: Tensors, values: Values) -> list[dict[str, Array]]:
        """The other right answers, where subnormal inputs may count as zero."""
        if not self.contract.flush_subnormals:
            return []
        dtypes = self.contract.dtypes
        tiny = {k: floats.subnormal(v, dtypes[k]) for k, v in seen.items() if dtypes[k].is_float}
        zeroed = {
            k: np.where(where, seen[k] * 0, seen[k]) for k, where in tiny.items() if where.any()
        }
        # Each operand of an elementwise op may be flushed or not. Elsewhere, all or none will do.
        counts = range(1, len(zeroed) + 1)
        groups = [g for n in counts for g in itertools.combinations(zeroed, n)]
        chosen = groups if self.op.pointwise else groups[-1:]
        return [
            self.expected({**seen, **{k: zeroed[k] for k in group}}, values) for group in chosen
        ]

    def _results(self, seen: Tensors, values: Values) -> tuple[Tensors, Tensors]:
        """Of the forward pass; and those of them that the contract's own code gave."""
        op, own = self.op, {}
        with np.errstate(all="ignore"):
            if op.reference:
                own = self._own_results(op.reference, self.names(seen, values), values)
            if op.builtin and not own.keys() >= set(op.results):
                return own | {k: v for k, v in self._builtin(seen, values) if k not in own}, own
        return own, own

    def _builtin(self, seen: Tensors, values: Values) -> Iterator[tuple[str, Array]]:
        op = self.op
        assert op.builtin
        results = op.by_name(op.builtin(self.builtin_names(seen, values)), op.results)
        for name in (name for name in results if name in op.results):
            result, shape = results[name], op.shape(name, values)
            if np.shape(result) != shape:
                result = np.broadcast_to(result, shape)
            if self._is_whole(name):
                yield name, np.trunc(result)  # as integer division does in C and WGSL
            else:
                yield name, np.asarray(result, np.float64)

    def _is_whole(self, name: str) -> bool:
        dtype = self.contract.dtypes.get(name) or self.op.tensors[name].dtype
        return bool(dtype and not dtype.is_float)

    def _is_an_index(self, name: str) -> bool:
        role = self.op.inputs[name].role
        return role == "index" or (role == "table" and not self.contract.inputs[name].decode)

    def _own_results(
        self, reference: Function, names: Mapping[str, Any], values: Values
    ) -> dict[str, Array]:
        op, due = self.op, self.op.due
        if op.arrays == "torch":
            result: Any = torch_code.run(self.helpers, reference, op, names)[0]
        else:
            result = self.helpers.call(reference, names)
        if due[1:] and not isinstance(result, Mapping):
            raise wrong_result(reference, f"one value, not a dict of {', '.join(due)}")
        result = {k: v for k, v in op.by_name(result).items() if k not in op.dropped}
        for name in (name for name in result if name not in op.results):
            raise wrong_result(reference, f"an {unknown('output', name, op.results)}")
        for name in (name for name in due if name not in result):
            raise wrong_result(reference, f"no {name}")

        outputs = {name: as_array(reference, value) for name, value in result.items()}
        for name, array in outputs.items():
            if array.shape != (shape := op.shape(name, values)):
                raise wrong_result(reference, f"{name} in the shape {array.shape}, not {shape}")
            if array.dtype.kind not in "iub" and array.dtype != np.float64:
                raise wrong_result(reference, f"{name} as {array.dtype}, not float64")
            if not self._is_whole(name):
                outputs[name] = array.astype(np.float64, copy=False)
        return outputs

"""What a kernel should give: the reference, run on its own copy of the kernel's inputs."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats, loading
from kernel_ledger.core.floats import Array
from kernel_ledger.core.includes import Function
from kernel_ledger.core.opened import noting
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.engine.clock import Clock
from kernel_ledger.ops.model import Values

_signature = cache(inspect.signature)


class Reference:
    def __init__(self, root: Path, contract: Contract, clock: Clock) -> None:
        self.root = root
        self.contract = contract
        self.op = contract.op
        self.clock = clock
        self.opened: set[str] = set()  # the files that the contract's own code has read
        self._load = cache(lambda f: loading.load(root, f, contract.code.pythonpath))

    @property
    def description(self) -> str:
        return f"{self.op.reference or self.op.builtin}, in float64"

    def encode(self, tensors: Tensors, values: Values) -> tuple[dict[str, Array], dict[str, Array]]:
        """What the kernel is given, and the same values as the reference sees them."""
        given, seen = dict(tensors), {}
        for name, tensor in tensors.items():
            packing, plain = self.contract.inputs[name], tensor
            if packing.encode and packing.decode:
                given[name] = self._array(
                    packing.encode, self._own(packing.encode, values, tensor.copy())
                )
                plain = self._array(
                    packing.decode, self._own(packing.decode, values, given[name].copy())
                )
                if plain.shape != tensor.shape:
                    raise self._wrong(
                        packing.decode, f"the shape {plain.shape}, not {tensor.shape}"
                    )
            # Indices keep their integers, as do tables of them and what only `decode` made whole.
            role, dtype = self.op.inputs[name].role, self.contract.dtypes[name]
            whole = role in ("index", "table") or dtype.is_float
            exact = whole and plain.dtype.kind in "iub"
            seen[name] = plain.copy() if exact else floats.widened(plain)
            seen[name].flags.writeable = False
        return given, seen

    def expected(self, seen: Tensors, values: Values) -> dict[str, Array]:
        names = {**values, **dict.fromkeys(self.op.inputs), **seen}
        outputs: dict[str, Array] = {}
        with np.errstate(all="ignore"):
            if self.op.reference:
                outputs = self._own_outputs(self.op.reference, names, values)
            if outputs.keys() != self.op.outputs.keys():
                outputs |= {k: v for k, v in self._builtin(names, values) if k not in outputs}
        return outputs

    def generate(self, function: Function, values: Values, shape: tuple[int, ...]) -> Array:
        """A table of the contract's own."""
        table = self._array(function, self._own(function, values))
        if table.shape != shape:
            raise self._wrong(function, f"the shape {table.shape}, not {shape}")
        return table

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

    def _builtin(self, names: Mapping[str, Any], values: Values) -> Iterator[tuple[str, Array]]:
        op = self.op
        assert op.builtin
        packed = [k for k, one in self.contract.inputs.items() if one.decode]
        # What `decode` made whole is still a real number here, and must not wrap.
        reals = {k: floats.widened(names[k]) for k in packed if op.inputs[k].role != "index"}
        results = op.builtin({**names, **reals})
        if not isinstance(results, Mapping):
            results = {next(iter(op.outputs)): results}
        for name, result in results.items():
            if np.ndim(result) == 0:
                result = np.broadcast_to(result, op.shape(name, values))
            if self.contract.dtypes[name].is_float:
                yield name, result.astype(np.float64, copy=False)
            else:
                yield name, np.trunc(result)  # as integer division does in C and WGSL

    def _own_outputs(
        self, reference: Function, names: Mapping[str, Any], values: Values
    ) -> dict[str, Array]:
        result = self._own(reference, names)
        declared = list(self.op.outputs)
        due = [name for name in declared if name not in self.op.inherited] or declared[:1]
        if not isinstance(result, Mapping):
            if len(due) > 1:
                raise self._wrong(reference, f"one value, not a dict of {', '.join(due)}")
            result = {due[0]: result}
        for name in (name for name in result if name not in self.op.outputs):
            raise self._wrong(reference, f"an {unknown('output', name, self.op.outputs)}")
        for name in (name for name in due if name not in result):
            raise self._wrong(reference, f"no {name}")

        outputs = {name: self._array(reference, value) for name, value in result.items()}
        for name, array in outputs.items():
            if array.shape != (shape := self.op.shape(name, values)):
                raise self._wrong(reference, f"{name} in the shape {array.shape}, not {shape}")
            whole = array.dtype.kind in "iub" and not self.contract.dtypes[name].is_float
            if array.dtype != np.float64 and not whole:
                raise self._wrong(reference, f"{name} as {array.dtype}, not float64")
        return outputs

    def _own(self, function: Function, names: Mapping[str, Any], *first: Array) -> Any:
        """Call the contract's own code, with whichever of `names` it asks for."""
        blame = loading.blaming(self.root, function, f"{function.name} raised")
        with blame, self.clock.reference(), noting(self.root) as opened, np.errstate(all="ignore"):
            loaded = self._load(function)
            result = loaded(*first, **self._asked(function, loaded, names, len(first)))
        self.opened |= opened
        return result

    def _asked(
        self, function: Function, loaded: Callable[..., Any], names: Mapping[str, Any], skip: int
    ) -> dict[str, Any]:
        asked: dict[str, Any] = {}
        for parameter in list(_signature(loaded).parameters.values())[skip:]:
            name, required = parameter.name, parameter.default is parameter.empty
            if parameter.kind is parameter.VAR_KEYWORD:
                return {k: v for k, v in names.items() if v is not None} | asked
            if name in names and (required or names[name] is not None):
                asked[name] = names[name]
            elif required and parameter.kind is not parameter.VAR_POSITIONAL:
                message = f"{function.name} asks for an {unknown('name', name, names)}"
                raise CheckError(message, file=function.path)
        return asked

    def _array(self, function: Function, value: Any) -> Array:
        if not isinstance(value, np.ndarray | np.generic | float | int):
            raise self._wrong(function, f"a {type(value).__name__}, not a NumPy array")
        array = np.array(value, order="C")
        if array.dtype.hasobject or array.dtype.kind in "SU" or not array.size:
            raise self._wrong(function, "an array that holds no numbers")
        return array

    def _wrong(self, function: Function, what: str) -> CheckError:
        return CheckError(f"{function.name} returned {what}; correct it", file=function.path)

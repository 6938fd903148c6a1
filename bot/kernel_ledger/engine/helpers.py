"""Calling the functions that a contract names, and blaming them for what they get wrong."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import loading
from kernel_ledger.core.floats import Array
from kernel_ledger.core.includes import Function
from kernel_ledger.core.opened import noting
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.engine.clock import Clock
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.model import Helper

ABSENT = object()  # an optional tensor that the kernel lacks. A parameter may be None.

Call = Callable[[Mapping[str, Any]], Any]
_T = TypeVar("_T")

_signature = cache(inspect.signature)


class Helpers:
    def __init__(self, root: Path, contract: Contract, clock: Clock) -> None:
        self.root = root
        self.clock = clock
        self.opened: set[str] = set()  # the files that the contract's own code has read
        self._load = cache(lambda f: loading.load(root, f, contract.code.pythonpath))

    def call(self, helper: Helper, names: Mapping[str, Any], *first: Array) -> Any:
        """After `first`, it is given whichever of `names` it asks for."""
        if isinstance(helper, Builtin):
            with np.errstate(all="ignore"):
                return helper({k: None if v is ABSENT else v for k, v in names.items()}, *first)
        return self._run(helper, lambda f: f(*first, **_asked(helper, f, names, len(first))))

    def array(self, helper: Helper, names: Mapping[str, Any], *first: Array) -> Array:
        return as_array(helper, self.call(helper, names, *first))

    def around(self, function: Function, action: Callable[[Call], _T]) -> _T:
        """For an `action` that calls the function as it likes, and whose faults are its too."""
        found: _T = self._run(
            function, lambda f: action(lambda names: f(**_asked(function, f, names, 0)))
        )
        return found

    def parameters(self, function: Function) -> list[str]:
        return list(self._run(function, lambda loaded: _signature(loaded).parameters))

    def _run(self, function: Function, action: Callable[[Callable[..., Any]], Any]) -> Any:
        blame = loading.blaming(self.root, function, f"{function.name} raised")
        with blame, self.clock.reference(), noting(self.root) as opened, np.errstate(all="ignore"):
            result = action(self._load(function))
        self.opened |= opened
        return result


def as_array(helper: Helper, value: Any) -> Array:
    if not isinstance(value, np.ndarray | np.generic | float | int):
        raise wrong_result(helper, f"a {type(value).__name__}, not a NumPy array")
    array = np.array(value, order="C")
    if array.dtype.hasobject or array.dtype.kind in "SU" or not array.size:
        raise wrong_result(helper, "an array that holds no numbers")
    return array


def shaped(helper: Helper, array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape != shape:
        raise wrong_result(helper, f"the shape {array.shape}, not {shape}")
    return array


def wrong_result(helper: Helper, what: str) -> CheckError:
    name, file = (helper.name, helper.path) if isinstance(helper, Function) else (helper, None)
    return CheckError(f"{name} returned {what}; correct it", file=file)


def _asked(
    function: Function, loaded: Callable[..., Any], names: Mapping[str, Any], skip: int
) -> dict[str, Any]:
    asked: dict[str, Any] = {}
    for parameter in list(_signature(loaded).parameters.values())[skip:]:
        name, required = parameter.name, parameter.default is parameter.empty
        if parameter.kind is parameter.VAR_KEYWORD:
            return {k: v for k, v in names.items() if v is not ABSENT} | asked
        if name in names and (required or names[name] is not ABSENT):
            asked[name] = None if names[name] is ABSENT else names[name]
        elif required and parameter.kind is not parameter.VAR_POSITIONAL:
            message = f"{function.name} asks for an {unknown('name', name, names)}"
            raise CheckError(message, file=function.path)
    return asked

"""Calling a kernel's functions. Only the child process imports this."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, cast

from kernel_ledger.backends.base import KernelError
from kernel_ledger.backends.dispatch import Argument, Dispatch, Scalar, TensorName, Verbatim
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.python import PythonOptions
from kernel_ledger.backends.python.arrays import Array, Numpy
from kernel_ledger.backends.python.declarations import only_source
from kernel_ledger.backends.python.modules import Modules
from kernel_ledger.backends.steps import step_code
from kernel_ledger.core import loading
from kernel_ledger.core.problems import CheckError


class Launcher:
    def __init__(self, root: Path, code: Code) -> None:
        self._code = code
        self._modules = Modules(root, code.pythonpath)
        self._path = code.sources[0]  # of the step that was called last

    def check(self, step: Dispatch) -> None:
        function = self._function(step)
        try:
            signature = inspect.signature(function)
        except ValueError:
            return  # A compiled function may not tell, and calling it will.
        try:
            _applied(signature.bind, step.args)()
        except TypeError as error:
            raise CheckError(f"`args` do not fit {step.entry}{signature}: {error}") from None

    def call(self, step: Dispatch, tensors: Mapping[str, Array]) -> Callable[[], Any]:
        path = self._source(step)
        applied = _applied(self._function(step), _value(step.args, tensors))

        def call() -> object:
            self._path = path
            self._modules.enter(path)
            return applied()

        return call

    def returned(
        self, result: object, tensors: Mapping[str, Array], library: Numpy
    ) -> dict[str, Array]:
        """What the last step returned, by the names in `returns`."""
        names = self._code.returns
        values = result if isinstance(result, tuple | list) else (result,)
        if len(values) != len(names):
            raise self._wrong(f"{len(values)} value(s), but `returns` names {len(names)}")
        return {
            name: self._checked(value, name, tensors[name], library)
            for name, value in zip(names, values, strict=True)
            if name != "_"
        }

    def _checked(self, value: Array, name: str, target: Array, library: Numpy) -> Array:
        if not isinstance(value, library.types):
            arrays = PythonOptions.of(self._code).arrays
            raise self._wrong(f"{type(value).__name__} for {name}, not a {arrays} array")
        array: Array = value
        if array.dtype != target.dtype:
            raise self._wrong(f"{array.dtype} for {name}, which is {target.dtype}")
        # An axis of length 1, as `keepdims` leaves, moves no element.
        if [n for n in array.shape if n != 1] != [n for n in target.shape if n != 1]:
            raise self._wrong(
                f"shape {list(array.shape)} for {name}, which is {list(target.shape)}"
            )
        return array

    def _wrong(self, what: str) -> KernelError:
        return KernelError(f"the kernel returned {what}", self._path)

    def _source(self, step: Dispatch) -> str:
        return only_source(step_code(self._code, step.sources))

    def _function(self, step: Dispatch) -> Callable[..., Any]:
        path = self._source(step)
        try:
            found: Any = loading.find(self._modules.enter(path), step.entry, "entry")
        except loading.NoFunctionError as error:
            raise CheckError(f"in {path}: {error}") from None
        if hasattr(type(found), "__getitem__"):  # as in Triton: kernel[grid](…)
            found = found[step.grid]
        elif step.grid != (1, 1, 1):
            raise CheckError(f"{step.entry} is no Triton kernel, so it takes no `grid`; remove it")
        return cast(Callable[..., Any], found)


def _applied(function: Callable[..., Any], args: Any) -> Callable[[], Any]:
    return partial(function, **args) if isinstance(args, Mapping) else partial(function, *args)


def _value(argument: Argument, tensors: Mapping[str, Array]) -> object:
    match argument:
        case TensorName(name):
            return tensors[name]
        case Scalar(number):
            return number
        case Verbatim(value):
            return copy.deepcopy(value)  # One call must not change what the next one gets.
        case tuple():
            return tuple(_value(item, tensors) for item in argument)
        case Mapping():
            return {name: _value(item, tensors) for name, item in argument.items()}
    return None

"""Gradients of plain NumPy code.

`autograd` keeps the tape and knows the derivatives, but wants to be called in NumPy's place. A
`Traced` array takes NumPy's own calls, and assignment, so a reference needs no second form.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial
from types import EllipsisType
from typing import Any

import autograd
import autograd.numpy as anp
import numpy as np
from autograd.extend import SparseObject, defvjp, primitive, vspace
from autograd.numpy.numpy_boxes import ArrayBox
from autograd.numpy.numpy_vjps import unbroadcast_f
from autograd.tracer import getval, trace_primitives_map

from kernel_ledger.core.floats import Array

Tensors = Mapping[str, Array]


class UntraceableError(TypeError):
    """The code does something that no gradient can be followed through."""


def pull_back(
    function: Callable[[Tensors], Tensors], inputs: Tensors, incoming: Tensors
) -> dict[str, Array]:
    """Each input's gradient, given those of some of the function's outputs."""

    def outputs(traced: Any) -> Any:
        results = function({name: traced[index] for index, name in enumerate(inputs)})
        # An output that no input bears on is still tied to them, or autograd would warn.
        return autograd.tuple((*(results[name] for name in incoming), traced[0]))

    arrays = tuple(inputs.values())
    back, _ = autograd.make_vjp(outputs)(arrays)
    return dict(zip(inputs, back((*incoming.values(), np.zeros_like(arrays[0]))), strict=True))


class Traced(ArrayBox):  # type: ignore[misc]
    _value: Any
    _node: Any

    def __array_function__(self, function: Any, _types: Any, args: Any, kwargs: Any) -> Any:
        if function in _MOVES:
            # It only chooses elements, so let it choose among their places.
            first, *rest = args
            places = np.arange(first.size).reshape(first.shape)
            return first.ravel()[function(places, *rest, **kwargs)]
        if function in _OWN:
            return _OWN[function](*args, **kwargs)
        module = anp.linalg if function.__module__ == "numpy.linalg" else anp
        if not hasattr(module, function.__name__):
            raise UntraceableError(f"{function.__name__} has no known derivative")
        return getattr(module, function.__name__)(*args, **kwargs)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        if (ufunc, method) == (np.add, "at") and isinstance(args[0], Traced):
            return args[0]._become(args[0] + _scattered(args[2], args[1], args[0].shape))
        if method != "__call__" or kwargs:
            how = f".{method}" if method != "__call__" else f" with `{next(iter(kwargs))}`"
            raise UntraceableError(f"{ufunc.__name__}{how} has no known derivative")
        traced = trace_primitives_map.get(ufunc) or _special(ufunc)
        return traced(*args, called_by_autograd_dispatcher=True)

    def __array__(self, *_args: Any, **_kwargs: Any) -> Array:
        raise UntraceableError(
            "it copies an input into a plain array, as `np.asarray` does, or assignment to "
            "`np.zeros(…)`; `np.zeros_like(x, shape=…)` makes one that can be followed"
        )

    def __getitem__(self, index: Any) -> Any:
        return _picked(self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        self._become(_assigned(self, value, index))

    def __pos__(self) -> Traced:
        return self

    def __floordiv__(self, other: Any) -> Any:
        return getval(self) // getval(other)

    def copy(self) -> Any:
        return self * 1.0

    def dot(self, other: Any) -> Any:
        return anp.dot(self, other)

    def take(self, *args: Any, **kwargs: Any) -> Any:
        return np.take(self, *args, **kwargs)

    def repeat(self, *args: Any, **kwargs: Any) -> Any:
        return np.repeat(self, *args, **kwargs)

    def clip(self, *args: Any, **kwargs: Any) -> Any:
        return _clip(self, *args, **kwargs)

    @property
    def mT(self) -> Any:
        return self.swapaxes(-1, -2)

    def _become(self, other: Traced) -> None:
        self._value, self._node = other._value, other._node


Traced.register(np.ndarray)
Traced.register(np.float64)


@primitive  # type: ignore[untyped-decorator]
def _picked(source: Array, index: Any) -> Any:
    return source[index]


def _put_back(gradient: Array, source: Array, index: Any) -> Any:
    """autograd's own takes `add.at` even for slices, where it is ten times as slow."""

    def add(total: Array) -> Array:
        parts = index if isinstance(index, tuple) else (index,)
        if all(part is None or isinstance(part, int | slice | EllipsisType) for part in parts):
            total[index] += gradient
        else:
            np.add.at(total, index, gradient)
        return total

    return SparseObject(vspace(source), add)


@primitive  # type: ignore[untyped-decorator]
def _assigned(target: Array, value: Array, index: Any) -> Array:
    result = np.array(target)
    result[index] = value
    return result


def _last_writes(gradient: Array, index: Any) -> Array:
    """Where an index repeats, only the last value that was written there counts."""
    picked = gradient[index]
    order, written = np.arange(picked.size).reshape(picked.shape), np.empty(gradient.shape, np.intp)
    written[index] = order
    return np.where(written[index] == order, picked, 0.0)


@primitive  # type: ignore[untyped-decorator]
def _scattered(value: Array, index: Any, shape: tuple[int, ...]) -> Array:
    result = np.zeros(shape)
    np.add.at(result, index, value)
    return result


@primitive  # type: ignore[untyped-decorator]
def _chosen(a: Array, b: Array, condition: Array) -> Array:
    return np.where(condition, a, b)


@primitive  # type: ignore[untyped-decorator]
def _tied_to(_traced: Array, constant: Array) -> Array:
    """A constant that traced values can be assigned to."""
    return constant


defvjp(
    _assigned,
    lambda _, target, value, index: lambda g: _assigned(g, 0.0, index),
    lambda _, target, value, index: unbroadcast_f(value, lambda g: _last_writes(g, index)),
)
defvjp(_scattered, lambda _, value, index, shape: unbroadcast_f(value, lambda g: g[index]))
defvjp(
    _chosen,
    lambda _, a, b, condition: unbroadcast_f(a, lambda g: np.where(condition, g, 0.0)),
    lambda _, a, b, condition: unbroadcast_f(b, lambda g: np.where(condition, 0.0, g)),
)
defvjp(_tied_to, None)
defvjp(_picked, lambda _, source, index: lambda g: _put_back(g, source, index))


def _like(function: Callable[..., Array], first: Any, *args: Any, **kwargs: Any) -> Any:
    made = function(getval(first), *args, **kwargs)
    return _tied_to(first, made) if made.dtype == np.float64 else made


def _clip(x: Any, min: Any = None, max: Any = None, a_min: Any = None, a_max: Any = None) -> Any:
    low, high = a_min if min is None else min, a_max if max is None else max
    x = x if low is None else np.where(x < low, low, x)
    return x if high is None else np.where(x > high, high, x)


def _put_along_axis(target: Any, indices: Array, values: Any, axis: int) -> None:
    index: list[Array] = list(np.indices(indices.shape, sparse=True))
    index[axis] = indices
    target[tuple(index)] = values


def _pad(x: Any, widths: Any, mode: Any = "constant", constant_values: float = 0.0) -> Any:
    if mode != "constant":
        return x.ravel()[np.pad(np.arange(x.size).reshape(x.shape), widths, mode)]
    before = np.broadcast_to(widths, (x.ndim, 2))[:, 0]
    inside = tuple(slice(start, start + n) for start, n in zip(before, x.shape, strict=True))
    return _assigned(np.pad(getval(x), widths, constant_values=constant_values), x, inside)


_MOVES = {
    *(np.take, np.take_along_axis, np.flip, np.roll, np.repeat, np.tile, np.broadcast_to),
    *(np.delete, np.diagonal, np.lib.stride_tricks.sliding_window_view),
}
_OWN: dict[Any, Callable[..., Any]] = {
    **{like: partial(_like, like) for like in (np.zeros_like, np.ones_like, np.full_like)},
    np.empty_like: partial(_like, np.zeros_like),
    np.where: lambda condition, a, b: _chosen(a, b, getval(condition)),
    np.clip: _clip,
    np.copy: Traced.copy,
    np.pad: _pad,
    np.put_along_axis: _put_along_axis,
    np.sort: lambda x, axis=-1, **_: np.take_along_axis(x, np.argsort(getval(x), axis), axis),
}

# SciPy's, from the argument and the result. autograd's own take a second to import.
_SLOPES: dict[str, Callable[[Array, Array], Any]] = {
    "erf": lambda x, _: 2 / np.sqrt(np.pi) * np.exp(-x * x),
    "erfc": lambda x, _: -2 / np.sqrt(np.pi) * np.exp(-x * x),
    "ndtr": lambda x, _: np.exp(-x * x / 2) / np.sqrt(2 * np.pi),
    "expit": lambda x, y: y / (1 + np.exp(x)),
    "log_expit": lambda x, _: 1 / (1 + np.exp(x)),
}


@cache
def _special(ufunc: Any) -> Any:
    if ufunc.__name__ not in _SLOPES:
        raise UntraceableError(f"{ufunc.__name__} has no known derivative")
    traced, slope = primitive(ufunc), _SLOPES[ufunc.__name__]
    defvjp(traced, lambda y, x: lambda g: g * slope(x, y))
    return traced

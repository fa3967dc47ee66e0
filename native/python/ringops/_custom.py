"""Reductions written in Python."""

import importlib
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import ringops_native as native
from ringops._arrays import Array, native_dtype
from ringops_native import interop

Fold: TypeAlias = Callable[[NDArray[Any], NDArray[Any]], object]


class ReductionFunction:
    """An `op` for a group's reductions, in which `fn(acc, x)` folds `x` into `acc` in place.

    Both are one-dimensional NumPy arrays that hold a piece of the data, so `fn` must work
    elementwise. It must be associative and commutative.
    """

    def __init__(self, fn: Fold) -> None:
        if not callable(fn):
            raise TypeError(f"fn must be callable, not {type(fn).__name__}")
        self._fn = fn


def reducer_for(reduction: ReductionFunction, array: Array) -> native.Reducer:
    """The library's form of `reduction`, for elements like those of `array`."""
    name = native_dtype(array.dtype).name
    element = np.dtype(
        importlib.import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name
    )

    def fold(acc_pointer: Any, x_pointer: Any, count: int) -> bool:
        size = count * element.itemsize
        acc = np.frombuffer(interop.ffi.buffer(acc_pointer, size), element)
        x = np.frombuffer(interop.ffi.buffer(x_pointer, size), element)
        # Copies: the function or a traceback may keep them after the group's memory is gone.
        result = acc.copy()
        returned = reduction._fn(result, x.copy())
        if _only_returns(returned, result, acc):
            raise TypeError(
                "the reduction function returned a new array and left acc as it was; "
                "it must update acc in place, as np.add(acc, x, out=acc) does"
            )
        acc[:] = result
        return True

    return native.Reducer(fold)


def _only_returns(returned: object, after: NDArray[Any], before: NDArray[Any]) -> bool:
    if returned is after or not isinstance(returned, np.ndarray) or returned.shape != after.shape:
        return False
    return before.tobytes() == after.tobytes() != returned.astype(after.dtype).tobytes()

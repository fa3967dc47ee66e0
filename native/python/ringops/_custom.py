"""Reductions written in Python."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import ringops_native as native
from ringops._arrays import Array, dtype_name
from ringops._received import numpy_dtype_named
from ringops_native import interop

Fold: TypeAlias = Callable[[NDArray[Any], NDArray[Any]], object]


class ReductionFunction:
    """An `op` for a group's reductions, in which `fn(acc, x)` folds `x` into `acc` in place.

    Both are one-dimensional NumPy arrays, of any dtype, that hold a piece of the data, so `fn` must
    work elementwise. It must be associative and commutative.
    """

    def __init__(self, fn: Fold) -> None:
        if not callable(fn):
            raise TypeError(f"fn must be callable, not {type(fn).__name__}")
        self._fn = fn

    def _fold(self, acc: NDArray[Any], x: NDArray[Any]) -> None:
        # Copies: the function or a traceback may keep them after the group's memory is gone.
        result = acc.copy()
        returned = self._fn(result, x.copy())
        if _only_returns(returned, result, acc):
            raise TypeError(
                "the reduction function returned a new array and left acc as it was; "
                "it must update acc in place, as np.add(acc, x, out=acc) does"
            )
        acc[:] = result


def reducer_for(
    reduction: ReductionFunction, array: Array, errors: list[BaseException]
) -> native.Reducer:
    """The library's form of `reduction`, for elements like those of `array`.

    It may run on any thread, so it puts its exception in `errors`.
    """
    dtype = array.dtype
    element = dtype if isinstance(dtype, np.dtype) else numpy_dtype_named(dtype_name(dtype))

    def fold(acc_pointer: Any, x_pointer: Any, count: int) -> bool:
        size = count * element.itemsize
        try:
            reduction._fold(
                np.frombuffer(interop.ffi.buffer(acc_pointer, size), element),
                np.frombuffer(interop.ffi.buffer(x_pointer, size), element),
            )
        except BaseException as error:
            errors.append(_without_own_frames(error))
            return False
        return True

    return native.Reducer(fold)


def _without_own_frames(error: BaseException) -> BaseException:
    """This module's frames hold views of the group's memory, which a debugger would print."""
    traceback = error.__traceback__
    while traceback is not None and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    return error.with_traceback(traceback)


def _only_returns(returned: object, after: NDArray[Any], before: NDArray[Any]) -> bool:
    if returned is after or not isinstance(returned, np.ndarray) or returned.shape != after.shape:
        return False
    return before.tobytes() == after.tobytes() != returned.astype(after.dtype).tobytes()

"""Allreduce with a reduction written in Python."""

import contextvars
import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import ringops_native as native
from ringops._arrays import Array, native_dtype
from ringops_native import interop

Fold: TypeAlias = Callable[[NDArray[Any], NDArray[Any]], object]


class ReductionFunction:
    """An `op` for `Group.allreduce`, in which `fn(acc, x)` folds `x` into `acc` in place.

    Both are one-dimensional NumPy arrays that hold a piece of the data, so `fn` must work
    elementwise. It must be associative and commutative.
    """

    def __init__(self, fn: Fold) -> None:
        if not callable(fn):
            raise TypeError(f"fn must be callable, not {type(fn).__name__}")
        self.fn = fn


# A callable that becomes a C function pointer lives until exit. So there is one for each dtype,
# and it finds the caller's function here.
_current: contextvars.ContextVar[Fold] = contextvars.ContextVar("ringops.fold")


@functools.cache
def _native_function(element: np.dtype[Any]) -> Any:
    def fold(acc_pointer: Any, x_pointer: Any, count: int) -> bool:
        size = count * element.itemsize
        acc = np.frombuffer(interop.ffi.buffer(acc_pointer, size), element)
        x = np.frombuffer(interop.ffi.buffer(x_pointer, size), element)
        # Copies: the function or a traceback may keep them after the group's memory is gone.
        result = acc.copy()
        _current.get()(result, x.copy())
        acc[:] = result
        return True

    return native.ReductionFunction[element.type](fold)


def allreduce_with(context: native.Context, x: Array, reduction: ReductionFunction) -> None:
    """Reduces `x` in place round the ring."""
    element = np.dtype(native_dtype(x.dtype).name)
    array = x if type(x) is np.ndarray else np.from_dlpack(x)
    if not array.flags.writeable:
        raise ValueError("x is read-only")
    dense = np.require(array, requirements=["C_CONTIGUOUS", "ALIGNED"])
    ring = native.AllreduceRing[element.type](
        context, dense.reshape(-1), dense.size, _native_function(element)
    )
    token = _current.set(reduction.fn)
    try:
        ring.run()
    finally:
        _current.reset(token)
    if dense is not array:
        array[...] = dense

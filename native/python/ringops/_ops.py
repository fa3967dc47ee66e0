"""Broadcast arithmetic."""

import functools
from collections.abc import Callable
from typing import TypeAlias, TypeVar, cast

import numpy as np
from numpy import ndarray

import ringops_native as native
from ringops._arrays import NUMBERS, Array, Shape, adopt, as_element_of, empty, empty_like, repeats
from ringops._calls import call

Kernel: TypeAlias = Callable[[Array, Array, Array], None]
Op = TypeVar("Op", bound=Callable[..., Array])


def _with_shortcut(kernel: Kernel) -> Callable[[Op], Op]:
    """Sends two NumPy arrays straight to `kernel`, since any helper would double a small call."""

    def decorate(general: Op) -> Op:
        @functools.wraps(general)
        def op(a: Array, b: Array, *, out: Array | None = None) -> Array:
            if type(a) is ndarray and type(b) is ndarray:
                try:
                    result = _result_for(a, b) if out is None else out
                    kernel(a, b, result)
                    return result
                except (TypeError, ValueError):
                    pass  # Nothing was written. The general path copes, or says what is wrong.
            return general(a, b, out=out)

        return cast(Op, op)

    return decorate


@_with_shortcut(native.add)
def add(a: Array, b: Array, *, out: Array | None = None) -> Array:
    """Returns a + b, with NumPy's broadcasting. Integers wrap.

    The operands share a dtype, or one is a Python number. `out` may overlap either.
    """
    return _forward(native.add, a, b, out)


@_with_shortcut(native.sub)
def sub(a: Array, b: Array, *, out: Array | None = None) -> Array:
    """Returns a - b. The arguments are as for `add`."""
    return _forward(native.sub, a, b, out)


@_with_shortcut(native.mul)
def mul(a: Array, b: Array, *, out: Array | None = None) -> Array:
    """Returns a * b. The arguments are as for `add`."""
    return _forward(native.mul, a, b, out)


@_with_shortcut(native.div)
def div(a: Array, b: Array, *, out: Array | None = None) -> Array:
    """Returns a / b, in the operands' dtype. The arguments are as for `add`.

    Integer division truncates, and a zero divisor is a `ZeroDivisionError`.
    """
    return _forward(native.div, a, b, out)


@functools.lru_cache(maxsize=1024)
def broadcast(a: Shape, b: Shape) -> Shape:
    """The shape that `a` and `b` broadcast to."""
    return tuple(call(native.broadcast_shapes, (), (), list(a), list(b)))


def _forward(kernel: Kernel, a: Array, b: Array, out: Array | None) -> Array:
    if isinstance(b, NUMBERS):
        a = adopt(a, "a")
        b = as_element_of(b, a)
    else:
        b = adopt(b, "b")
        a = as_element_of(a, b) if isinstance(a, NUMBERS) else adopt(a, "a")
    if out is None:
        out = _result_for(a, b)
    call(kernel, (a, b), (adopt(out, "out"),))
    return out


def _result_for(a: Array, b: Array) -> Array:
    """A tensor if either operand is one, laid out like a full-sized operand of that kind."""
    shape = a.shape if a.shape == b.shape else broadcast(a.shape, b.shape)
    if type(a) is np.ndarray and type(b) is not np.ndarray:
        a, b = b, a
    for operand in (a, b):
        if type(operand) is type(a) and operand.shape == shape and not repeats(operand):
            return empty_like(operand)
    return empty(a, shape)

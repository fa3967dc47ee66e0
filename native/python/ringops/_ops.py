"""Broadcast arithmetic."""

import functools
from collections.abc import Callable
from typing import TypeAlias, TypeVar, cast

from numpy import generic, ndarray

import ringops_native as native
from ringops._arrays import (
    NUMBERS,
    TENSOR_TYPES,
    Array,
    Shape,
    adopt,
    as_element_of,
    empty,
    empty_like,
    numpy_empty_like,
    repeats,
)
from ringops._calls import REFUSALS, call, call_on
from ringops._devices import Stream, device_of, stream_for

Kernel: TypeAlias = Callable[..., None]
Op = TypeVar("Op", bound=Callable[..., Array])

_KERNELS: list[Kernel] = [native.add, native.sub, native.mul, native.div]
_TOO_LARGE = int(native._detail.Outcome.kTooLarge)


def _with_shortcut(kernel: Kernel) -> Callable[[Op], Op]:
    """Takes the usual calls straight to the library, since any helper would double a small one."""
    code, attempt = _KERNELS.index(kernel), native._detail.try_forward

    def decorate(general: Op) -> Op:
        @functools.wraps(general)
        def op(
            a: Array, b: Array, *, out: Array | None = None, stream: Stream | None = None
        ) -> Array:
            try:
                left, right, result, guessed = a, b, out, False
                if type(a) is ndarray:
                    if type(b) is not ndarray:
                        right = as_element_of(b, a) if type(b) in NUMBERS else None
                    if out is None:
                        result, guessed = numpy_empty_like(a), True
                elif type(a) in NUMBERS and type(b) is ndarray:
                    left = as_element_of(a, b)
                elif not (
                    type(a) in TENSOR_TYPES
                    and type(b) is type(a)
                    and a.is_cpu
                    and (out is not None or not (a.requires_grad or b.requires_grad))
                ):
                    right = None
                if not (out is None or type(out) is ndarray or type(out) in TENSOR_TYPES):
                    right = None

                while right is not None:
                    if result is None:
                        result = _result_for(left, right)
                    outcome = attempt(code, left, right, result, guessed)
                    if not outcome:
                        return result
                    if outcome == _TOO_LARGE:
                        kernel(left, right, result)
                        return result
                    if not guessed:
                        break
                    result, guessed = None, False
            except REFUSALS:
                pass
            return general(a, b, out=out, stream=stream)

        return cast(Op, op)

    return decorate


@_with_shortcut(native.add)
def add(a: Array, b: Array, *, out: Array | None = None, stream: Stream | None = None) -> Array:
    """Returns a + b, with NumPy's broadcasting. Integers wrap.

    The operands share a dtype, or one is a Python number. `out` may overlap either. Work on a
    device is queued on `stream`, which for PyTorch and CuPy is by default their current one.
    """
    return _forward(native.add, a, b, out, stream)


@_with_shortcut(native.sub)
def sub(a: Array, b: Array, *, out: Array | None = None, stream: Stream | None = None) -> Array:
    """Returns a - b. The arguments are as for `add`."""
    return _forward(native.sub, a, b, out, stream)


@_with_shortcut(native.mul)
def mul(a: Array, b: Array, *, out: Array | None = None, stream: Stream | None = None) -> Array:
    """Returns a * b. The arguments are as for `add`."""
    return _forward(native.mul, a, b, out, stream)


@_with_shortcut(native.div)
def div(a: Array, b: Array, *, out: Array | None = None, stream: Stream | None = None) -> Array:
    """Returns a / b, in the operands' dtype. The arguments are as for `add`.

    Integer division truncates, and a zero divisor is a `ZeroDivisionError` on the CPU.
    """
    return _forward(native.div, a, b, out, stream)


@functools.lru_cache(maxsize=1024)
def broadcast(a: Shape, b: Shape) -> Shape:
    """The shape that `a` and `b` broadcast to."""
    return tuple(call(native.broadcast_shapes, list(a), list(b)))


def _forward(kernel: Kernel, a: Array, b: Array, out: Array | None, stream: Stream | None) -> Array:
    # A float64 scalar of NumPy's is both a number and an array.
    if isinstance(b, NUMBERS) and not (type(a) in NUMBERS and isinstance(b, generic)):
        a = adopt(a, "a")
        b = as_element_of(b, a)
    else:
        b = adopt(b, "b")
        a = as_element_of(a, b) if isinstance(a, NUMBERS) else adopt(a, "a")
    given = () if out is None else (adopt(out, "out"),)
    queue = stream_for((a, b, *given), stream, out is not None)
    if out is None:
        # A number that is still on the CPU is no guide to a result on a device.
        out = _result_for(*((b, a) if queue and device_of(a) is None else (a, b)))
    call_on(queue, kernel, (a, b), given or (out,))
    return out


def _result_for(a: Array, b: Array) -> Array:
    """A tensor if either operand is one, laid out like a full-sized operand of that kind."""
    left, right = a.shape, b.shape
    shape = left if left == right else broadcast(left, right)
    if type(a) is ndarray and type(b) is not ndarray:
        a, b, left, right = b, a, right, left
    if left == shape and not repeats(a):
        return empty_like(a)
    if right == shape != () and type(b) is type(a) and not repeats(b):
        return empty_like(b)
    return empty(a, shape)

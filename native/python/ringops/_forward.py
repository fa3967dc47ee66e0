"""Broadcast arithmetic on any kinds of array, unseen by autograd."""

import functools
from collections.abc import Callable

from numpy import generic, ndarray

import ringops_native as native
from ringops._arrays import (
    NUMBERS,
    Array,
    Shape,
    adopt,
    as_number,
    empty,
    empty_like,
    is_integer,
    repeats,
    require_same_dtype,
)
from ringops._calls import run
from ringops._devices import Stream, device_of, stream_for
from ringops._tensors import mark_written

ADD, SUB, MUL, DIV, DIV_TRUNC, DIV_FLOOR = range(6)
"""The ops, as `run_arithmetic` numbers them. They are not an enum, which is slower to pass."""

KERNELS: list[Callable[..., None]] = [
    native.add,
    native.sub,
    native.mul,
    native.div,
    native.div_trunc,
    native.div_floor,
]

SMALL_BYTES = 64 << 10
"""Arithmetic with a result of at most this size keeps the GIL."""


def forward(op: int, a: Array, b: Array, out: Array | None, stream: Stream | None) -> Array:
    # A float64 scalar of NumPy's is both a number and an array.
    if isinstance(b, NUMBERS) and not (type(a) in NUMBERS and isinstance(b, generic)):
        a = like = other = adopt(a, "a", stream)
        b = as_number(b, a, op == DIV)
    elif isinstance(a, NUMBERS):
        b = like = other = adopt(b, "b", stream)
        a = as_number(a, b, op == DIV)
    else:
        a, b = like, other = adopt(a, "a", stream), adopt(b, "b", stream)
        require_same_dtype(a, "a", b, "b")
    result: Array = None if out is None else adopt(out, "out", stream)
    queue = stream_for((a, b) if out is None else (a, b, result), stream, out is not None)
    if out is None:
        # A 0-d array on the CPU is no guide to a result on a device.
        if queue and device_of(like) is None:
            like, other = other, like
        out = result = result_for(op, like, other)
    is_small = queue is None and result.nbytes <= SMALL_BYTES
    kernel = functools.partial(native._detail.run_arithmetic, op) if is_small else KERNELS[op]
    run(kernel, queue, {"a": a, "b": b}, {"out": result})
    mark_written([out])
    return out


def result_for(op: int, a: Array, b: Array) -> Array:
    """A tensor if either operand is one, laid out like a full-sized operand of that kind."""
    dtype = "float64" if op == DIV and is_integer(a.dtype) else None
    left, right = a.shape, b.shape
    shape = left if left == right else broadcast(left, right)
    if type(a) is ndarray and type(b) is not ndarray:
        a, b, left, right = b, a, right, left
    if left == shape and not repeats(a):
        return empty_like(a, dtype)
    if right == shape != () and type(b) is type(a) and not repeats(b):
        return empty_like(b, dtype)
    return empty(a, shape, dtype)


@functools.lru_cache(maxsize=1024)
def broadcast(a: Shape, b: Shape) -> Shape:
    """The shape that `a` and `b` broadcast to."""
    require_sizes(a + b)
    return tuple(native.broadcast_shapes(list(a), list(b)))


def require_sizes(numbers: tuple[int, ...]) -> None:
    for number in numbers:
        if abs(number) >= 1 << 63:
            raise ValueError(f"an axis or size is out of range: {number}")

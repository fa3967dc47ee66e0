"""Calling the library on arrays."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

from ringops._arrays import Array, native_dtype
from ringops._devices import device_of, export
from ringops._errors import reraise
from ringops._tagged import lend

T = TypeVar("T")

REFUSALS = (TypeError, ValueError, BufferError, RuntimeError, OverflowError)
"""What a fast path catches, with nothing written. The general path copes, or says what is wrong."""


def call(function: Callable[..., T], *arguments: Any) -> T:
    """Returns function(*arguments), raising the public form of any error."""
    try:
        try:
            return function(*arguments)
        except (TypeError, ValueError):
            lent = tuple(map(lend, arguments))
            if all(map(operator.is_, lent, arguments)):
                raise
        # The bindings could not describe an array, so the library has seen nothing yet.
        return function(*lent)
    except ValueError as error:
        reraise(error)
    except OverflowError as error:
        raise ValueError(f"an axis or size is out of range: {error}") from None


def call_on(
    stream: int | None,
    function: Callable[..., None],
    inputs: tuple[Array, ...],
    outputs: tuple[Array, ...],
) -> None:
    """As `call`, for an op on adopted arrays and the stream that `stream_for` gave."""
    for array in inputs:
        native_dtype(array.dtype)  # The bindings cannot name a dtype that C lacks.
    if stream is None:
        return call(function, *inputs, *outputs)
    arrays = [a if device_of(a) is None else export(a, stream) for a in (*inputs, *outputs)]
    return call(function, *arrays, stream)

"""Calling the library on arrays."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

from ringops._devices import device_of, export
from ringops._errors import reraise
from ringops._tagged import lend

T = TypeVar("T")


def call(
    function: Callable[..., T], inputs: tuple[Any, ...], outputs: tuple[Any, ...], *options: object
) -> T:
    """Returns function(*inputs, *outputs, *options), raising the public form of any error."""
    arrays = (*inputs, *outputs)
    try:
        try:
            return function(*arrays, *options)
        except (TypeError, ValueError):
            lent = tuple(map(lend, arrays))
            if all(map(operator.is_, lent, arrays)):
                raise
        # The bindings could not describe an array, so the library has seen nothing yet.
        return function(*lent, *options)
    except ValueError as error:
        reraise(error)


def call_on(
    stream: int | None,
    function: Callable[..., None],
    inputs: tuple[Any, ...],
    outputs: tuple[Any, ...],
) -> None:
    """As `call`, for an op on adopted arrays and the stream that `stream_for` gave."""
    if stream is None:
        return call(function, inputs, outputs)
    arrays = [a if device_of(a) is None else export(a, stream) for a in (*inputs, *outputs)]
    return call(function, tuple(arrays), (), stream)

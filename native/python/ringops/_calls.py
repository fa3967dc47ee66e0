"""Calling the library on arrays."""

from collections.abc import Callable
from typing import Any, TypeVar

from ringops._errors import reraise
from ringops._tagged import lend

T = TypeVar("T")


def call(
    function: Callable[..., T], inputs: tuple[Any, ...], outputs: tuple[Any, ...], *options: object
) -> T:
    """Returns function(*inputs, *outputs, *options), with DTypeError raised as TypeError."""
    try:
        return function(*map(lend, inputs), *map(lend, outputs), *options)
    except ValueError as error:
        reraise(error)

"""Calling the library on arrays."""

from collections.abc import Callable
from typing import Any, TypeVar

import ringops_native as native
from ringops._errors import reraise
from ringops._tagged import lend

T = TypeVar("T")


def call(
    function: Callable[..., T], inputs: tuple[Any, ...], outputs: tuple[Any, ...], *options: object
) -> T:
    """Returns function(*inputs, *outputs, *options), raising the public form of any error."""
    try:
        return function(*map(lend, inputs), *map(lend, outputs), *options)
    except native.DivisionByZero as error:
        raise ZeroDivisionError(str(error)) from None
    except ValueError as error:
        reraise(error)

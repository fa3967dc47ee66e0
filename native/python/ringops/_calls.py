"""Calling the library on arrays."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ringops._errors import reraise

T = TypeVar("T")


def call(
    function: Callable[..., T], inputs: tuple[Any, ...], outputs: tuple[Any, ...], *options: object
) -> T:
    """Returns function(*inputs, *outputs, *options), with DTypeError raised as TypeError."""
    try:
        return function(*inputs, *outputs, *options)
    except ValueError as error:
        if not _is_packed([*inputs, *outputs]):
            reraise(error)

    # The bindings refused an array that DLPack cannot describe, before the library saw anything.
    copies = _unpacked(list(outputs))
    result = call(function, tuple(_unpacked(list(inputs))), tuple(copies), *options)
    for output, copy in zip(outputs, copies, strict=True):
        if copy is not output:
            output[...] = copy
    return result


def _is_packed(value: object) -> bool:
    """Whether an array's strides are no multiple of its element size, as in packed records."""
    if isinstance(value, list):
        return any(map(_is_packed, value))
    if not isinstance(value, np.ndarray) or value.itemsize == 0:
        return False
    return any(stride % value.itemsize for stride in value.strides)


def _unpacked(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_unpacked, value))
    if not _is_packed(value):
        return value
    copy = value.copy()
    copy.flags.writeable = value.flags.writeable
    return copy

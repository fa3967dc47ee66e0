"""The package's exceptions, and their translation from the library's."""

import operator
from collections.abc import Iterable
from typing import Any, NoReturn

import ringops_native as native


class CollectiveError(RuntimeError):
    """A collective failed. Its output is unspecified, and every later call on the group raises.

    `ranks` lists the ranks at fault.
    """

    def __init__(self, message: str, ranks: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.ranks = list(ranks)


class MismatchError(CollectiveError):
    """The ranks did not all make the same call."""


class PeerLostError(CollectiveError):
    """A rank exited, was killed, or gave up on a call."""


class CollectiveTimeout(CollectiveError):
    """A rank froze, was cut off, or did not join or reach the call in time."""


for _public in (CollectiveError, MismatchError, PeerLostError, CollectiveTimeout):
    _public.__module__ = "ringops"

_FAULTS: dict[type[BaseException], type[CollectiveError]] = {
    native.MismatchError: MismatchError,
    native.PeerLostError: PeerLostError,
    native.CollectiveTimeout: CollectiveTimeout,
}


def reraise(error: BaseException) -> NoReturn:
    """Raises the public form of an exception that came from the library, and any other as it is."""
    if isinstance(error, native.DTypeError):
        raise TypeError(str(error)) from None
    if isinstance(error, native.ArgumentError):
        raise ValueError(str(error)) from None
    if isinstance(error, native.DivisionByZero):
        raise ZeroDivisionError(str(error)) from None
    if isinstance(error, native.CollectiveError):
        raise _FAULTS.get(type(error), CollectiveError)(str(error), error.ranks()) from None
    raise error


def checked_integer(name: str, value: Any, lowest: int, highest: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not lowest <= number <= highest:
        raise ValueError(f"{name} is {number}; expected {lowest} to {highest}")
    return number

"""How a codec tells a fast entry to convert its plain case. `_native/bindgen_setup.h` reads these
tuples by position."""

from __future__ import annotations

from .hints import Any


class Takes:
    INTEGER, DOUBLE, OBJECT, FLOAT, BOOL, ENUM, CHARACTER = range(7)
    C_STRING, STRING, BUFFER, SPAN, TENSOR, NUMBERS = range(7, 13)


class Gives:
    NOTHING, SIGNED, UNSIGNED, REAL, BOOL, ENUM, C_STRING, STRING = range(8)
    OPTIONAL_STRING, VALUE, LENT, MEMBER, SELF, NEW_SELF, NUMBERS, CHARACTER, LIFTED = range(8, 17)


class ParameterForm:
    def __init__(
        self,
        takes: int,
        *,
        nullable: bool = False,
        writable: bool = False,
        low: int = 0,
        high: int = 2**64 - 1,
        element: tuple[int, int] = (0, 0),
        length: int = -1,
        members: type | None = None,
        kind: int = 0,
    ) -> None:
        """`low` and `high` bound a number, or a buffer's length. `element` is DLPack's code and
        bits, and `kind` comes from `Class.for_entries`."""
        self.takes = takes
        self.high = high
        self._before, self._after = (nullable, writable, low), (*element, length, members, kind)

    def packed(self, argument: int, word: int, count_word: int) -> tuple[Any, ...]:
        return (self.takes, argument, word, count_word, *self._before, self.high, *self._after)


class ResultForm:
    def __init__(
        self,
        gives: int,
        *,
        as_bytes: bool = False,
        const: bool = False,
        element: tuple[int, int] = (0, 0),
        kind: int = 0,
        members: dict[Any, Any] | None = None,
    ) -> None:
        self.gives = gives
        self._before, self._after = (as_bytes, const, *element), (kind, members)

    def packed(self, lender: int, lift: object) -> tuple[Any, ...]:
        return (self.gives, *self._before, lender, *self._after, lift)

"""Reads one element of a large container field, where the caller wants no more than that."""

from __future__ import annotations

import sys
from collections.abc import Callable
from operator import index

from ..hints import Any
from ..process.call_sites import sole_use


class ElementReader:
    """`whole`, `length` and `element` are the wrappers that read one field."""

    def __init__(
        self,
        name: str,
        whole: Callable[[Any], Any],
        length: Callable[[Any], int],
        element: Callable[[Any, Any], Any],
        least: int,
        is_map: bool,
    ) -> None:
        """With fewer than `least` elements, a snapshot is quicker."""
        self.name, self.whole, self.length, self.element = name, whole, length, element
        self.least, self.is_map = least, is_map

    def _stand_in(self, owner: Any, frame: Any) -> Any:
        use = sole_use(frame, self.name)
        if use is None or (use == "lookup" and not self.is_map):
            return None
        return (_Map if self.is_map else _Sequence)(self, owner)

    def stand_in(self, owner: Any) -> Any:
        """For an entry, which has checked the length. None if the caller needs a snapshot."""
        return self._stand_in(owner, sys._getframe().f_back)

    def getter(self) -> Callable[[Any], Any]:
        def get(owner: Any) -> Any:
            found = self._stand_in(owner, sys._getframe().f_back)
            return self.whole(owner) if found is None else found

        get.__doc__, get.__annotations__ = self.whole.__doc__, self.whole.__annotations__
        return get


class _StandIn:
    """Takes the place of a snapshot for the one operation that follows."""

    def __init__(self, reader: ElementReader, owner: Any) -> None:
        self._reader, self._owner = reader, owner

    def __len__(self) -> int:
        return self._reader.length(self._owner)


class _Sequence(_StandIn):
    def __getitem__(self, place: Any) -> Any:
        reader, owner, length = self._reader, self._owner, len(self)
        if type(place) is slice:
            places = range(*place.indices(length))
            if len(places) * reader.least <= length:
                return [reader.element(owner, each) for each in places]
        elif hasattr(type(place), "__index__"):
            if not -length <= (place := index(place)) < length:
                raise IndexError("list index out of range")
            return reader.element(owner, place % length)
        return reader.whole(owner)[place]


class _Map(_StandIn):
    def __getitem__(self, key: Any) -> Any:
        # Only these are equal in Python exactly if they are in C++.
        if isinstance(key, int) or (isinstance(key, str) and (key.isascii() or key.isprintable())):
            try:
                return self._reader.element(self._owner, key)
            except IndexError:
                raise KeyError(key) from None
            except (TypeError, OverflowError):
                pass
        return self._reader.whole(self._owner)[key]

    def get(self, key: Any, default: Any = None, /) -> Any:
        try:
            return self[key]
        except KeyError:
            return default

    def __contains__(self, key: Any) -> bool:
        return self.get(key, self) is not self

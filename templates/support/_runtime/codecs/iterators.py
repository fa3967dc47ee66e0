"""Iteration over a C++ range."""

from __future__ import annotations

from collections import abc

from ..hints import Any
from ..objects.keeping import new_anchor
from ..objects.storage import Hold
from ..objects.uses import end_uses, use
from ..process.errors import pending, raise_pending
from ..process.extension import CppFunctions, ffi
from .base import Codec, Lenders, WordCodec
from .instances import Reference


class Iterator(WordCodec):
    """The word is a cursor. `step` gives the next item's message, or null at the end."""

    def __init__(self, item: Codec, step: int, follows_const: bool = False) -> None:
        """If it `follows_const`, the items of a const range are const."""
        self.item, self.follows_const = item, follows_const
        self._step = ffi.cast("uintptr_t (*)(uintptr_t, uintptr_t)", step)

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        # The Hold is made here, since a generator that is never started would not make it.
        cursor = new_anchor([Hold(CppFunctions.release_shared, word, False)])
        return self._walk(word, lenders[0], cursor) if lenders else None

    def _walk(self, word: int, owner: Any, cursor: Any) -> abc.Iterator[Any]:
        item: Any = self.item
        if self.follows_const and owner._bg_const:
            item = Reference(item.kind, is_const=True)
        while True:
            kept: list[Any] = []
            try:
                use(owner, kept)
                message = self._step(word, 0)
            finally:
                end_uses(kept)
            if pending:
                raise_pending()
            if not message:
                return
            yield Codec.lift(item, message, (owner, cursor))

"""Structs that a call fills with views of another object's contents, such as a lexer's tokens.

One that Python owns gets that object's watch as a root, as it would if it were the result. The
steps that `_native/capi/filling.h` takes in C end up here whenever the roots have to change.
"""

from __future__ import annotations

from ..hints import Any
from ..process.extension import lib
from .keeping import borrow
from .storage import Wrapper
from .uses import is_open


def _is_owned(value: Any) -> bool:
    return isinstance(value, Wrapper) and value._bg_hold is not None


def _without_watches(roots: tuple[Any, ...]) -> tuple[Any, ...]:
    watches = [each for each in roots if getattr(each, "_bg_role", 0) == lib.BINDGEN_FOR_ELEMENTS]
    dropped = {id(each) for watch in watches for each in (watch, *watch._bg_roots)}
    return tuple(each for each in roots if id(each) not in dropped)


def reopen(struct: Any, ended: list[Any]) -> None:
    """One whose views have ended can be filled again. `ended` gets it, and the roots it had."""
    if _is_owned(struct) and not is_open(struct):
        ended += struct, struct._bg_roots
        struct._bg_roots = _without_watches(struct._bg_roots)


def end_again(ended: list[Any]) -> None:
    """For a call that did not fill it after all."""
    if ended:
        ended[0]._bg_roots = ended[1]


def watch_fillers(struct: Any, ended: list[Any], *lenders: Any) -> None:
    """`lenders` has each object that may have filled it, followed by its watch."""
    if lenders and _is_owned(struct):
        struct._bg_roots = _without_watches(struct._bg_roots)
        borrow(struct, lenders)
        ended.clear()


def filler(owner: Any, watch: Any, has_filled: object) -> tuple[Any, ...]:
    return (owner, watch) if watch is not None and has_filled else ()

"""Structs that a call fills with views of its other arguments, such as a lexer's tokens.

One that Python owns gets their roots, as it would if it were the result. The steps that
`_native/capi/filling.h` takes in C end up here whenever the roots have to change.
"""

from __future__ import annotations

from collections.abc import Hashable

from ..hints import Any
from .keeping import Lenders, field_key, holder_of, roots_of
from .storing import keep_each, need_for
from .uses import is_open

# By its id, each struct that a call has reopened, and the roots that it had.
Ended = dict[int, tuple[Any, tuple[Any, ...]]]


def reopen(struct: Any, ended: Ended) -> None:
    """One whose views have ended can be filled again."""
    for each in struct if type(struct) is list else ():
        reopen(each, ended)
    if getattr(struct, "_bg_hold", None) is not None and not is_open(struct):
        ended[id(struct)] = struct, struct._bg_roots
        struct._bg_roots = ()


def end_again(ended: Ended) -> None:
    """For those that the call did not fill after all."""
    for struct, roots in ended.values():
        struct._bg_roots = roots


def _needs(roots: tuple[Any, ...]) -> list[Any]:
    return [*filter(None, map(need_for, roots))]


def fill(struct: Any, name: Hashable, lenders: Lenders, ended: Ended) -> None:
    """`name` is that of its parameter. With none, the call may have added to its earlier views."""
    # Which structs of an array were filled is unknown, so each keeps its earlier fillers too.
    for each in struct if type(struct) is list else ():
        fill(each, None, lenders, ended)
    if not hasattr(struct, "_bg_class"):
        return
    roots, hold = roots_of(lenders), holder_of(struct)
    if name is None:
        keep_each(struct, _needs(roots))
    else:
        hold.keep(field_key(struct, name), _needs(roots))
    if struct._bg_hold is None:
        return
    # If it was a result, its other pointers may still need what made it.
    if (made := field_key(struct, "made")) not in (hold.needs or {}):
        hold.keep(made, _needs(struct._bg_roots))
    struct._bg_roots = roots
    ended.pop(id(struct), None)

"""Whether a wrapper is open, how a call uses it, and how it is closed.

Converting an argument appends what the word needs to a list, always called `kept`. Each Hold in
that list is one use, which `end_uses` ends. `_native/capi/objects.h` does the same in C.
"""

from __future__ import annotations

from ..hints import Any
from .storage import Hold


def is_open(wrapper: Any) -> bool:
    return getattr(wrapper, "_bg_address", None) is not None and all(
        root._bg_address is not None for root in wrapper._bg_roots
    )


def use(wrapper: Any, kept: list[Any]) -> int:
    """The address of `wrapper`, which it and its owners keep until the uses in `kept` end."""
    for each in (wrapper, *getattr(wrapper, "_bg_roots", ())):
        # The use begins first, since another thread may close the wrapper at any moment.
        if (hold := getattr(each, "_bg_hold", None)) is not None:
            hold.begin_use()
            kept.append(hold)
        if getattr(each, "_bg_address", None) is None:
            name = type(wrapper).__qualname__
            if each is wrapper:
                raise ValueError(f"this {name} was closed, handed over or never initialised")
            raise ValueError(f"the owner of this {name} was closed, handed over or reassigned")
    # The C++ half of a Python subclass is of no use without the Python half.
    if wrapper._bg_link is not None:
        kept.append(wrapper)
    return wrapper._bg_address or use(wrapper, kept)


def end_uses(kept: list[Any]) -> None:
    while kept:
        item = kept.pop()
        if type(item) is Hold:
            item.end_use()


def check_open(wrapper: Any) -> int:
    kept: list[Any] = []
    try:
        return use(wrapper, kept)
    finally:
        end_uses(kept)


def close(wrapper: Any) -> None:
    """Destroys an owned object now, or when the calls and native objects that use it end."""
    close_borrowers(wrapper)
    hold = getattr(wrapper, "_bg_hold", None)
    wrapper._bg_address = wrapper._bg_hold = None
    if hold is not None:
        hold.close()


def close_borrowers(wrapper: Any) -> None:
    borrowers = getattr(getattr(wrapper, "_bg_hold", None), "borrowers", None)
    for reference in list(borrowers.values()) if borrowers else ():
        if (borrower := reference()) is not None:
            close(borrower)

"""Who keeps whom alive. `_native/capi/keeping.h` does the same in C.

A result's *lenders* are what it may point into: wrappers, and the `kept` lists of other arguments.
Their owners become its *roots*, and it works only while those are open.
"""

from __future__ import annotations

from _weakref import ref

from ..hints import TYPE_CHECKING, Any
from ..process.deferred import load
from ..process.extension import lib
from .storage import C_RUNTIME, Hold, Storage, Wrapper, forever, survivors
from .uses import end_uses, is_open, use

if TYPE_CHECKING:
    from collections.abc import Hashable

Lenders = tuple[Any, ...]


def new_anchor(kept: list[Any], role: int = 0) -> Any:
    """A root for what is no wrapper, such as Python's memory or a field's contents."""
    anchor: Any = Storage()
    anchor._bg_address, anchor._bg_roots, anchor._bg_hold = 1, (), Hold()
    anchor._bg_role = role
    if kept:
        anchor._bg_hold.keep(0, kept)
    return anchor


def anchor_of(lenders: Lenders) -> Any:
    """What delays the end of all that the lenders own."""
    kept: list[Any] = []
    try:
        for each in lenders:
            if isinstance(each, Wrapper) and is_open(each):
                use(each, kept)
        return new_anchor([*kept, *(it for each in lenders if type(each) is list for it in each)])
    finally:
        end_uses(kept)


def lender_of(value: Any, kept: list[Any]) -> Any:
    return value if isinstance(value, Storage) else kept


def roots_of(lenders: Lenders, but_for: Any = None) -> tuple[Any, ...]:
    """`but_for` is a smart pointer whose watch is being made."""
    roots: dict[int, Any] = {}
    for lender in lenders:
        if type(lender) is list:
            if lender:
                roots[id(lender)] = new_anchor(lender)
        elif lender is not None:
            # An element comes after the watch that closes it, and a watch after what it reads.
            role = getattr(lender, "_bg_role", 0)
            is_late = role >= lib.BINDGEN_IS_ELEMENT or role == lib.BINDGEN_FOR_ELEMENTS
            is_owner = lender._bg_hold or not isinstance(lender, Wrapper)
            if not is_late and (is_owner or lender._bg_address is None or lender._bg_link):
                roots[id(lender)] = lender
                lender._bg_has_lent = True
            roots.update((id(root), root) for root in (*lender._bg_roots, *[lender] * is_late))
            # What is lent through a smart pointer ends when that points elsewhere.
            if (
                getattr(lender, "_bg_pointee", None)
                and lender is not but_for
                and lender._bg_address
            ):
                watch = load("objects.watches").pointee_watch(lender)
                roots[id(watch)] = watch
    return tuple(roots.values())


def roots_with_owner(roots: tuple[Any, ...], owner: Hold) -> tuple[Any, ...]:
    """For a loan whose own Hold is known, and so takes the place of what its lenders kept."""
    others = (each for each in roots if getattr(each, "_bg_role", 0) != lib.BINDGEN_FOR_DISPLACED)
    return new_anchor([owner], lib.BINDGEN_FOR_DISPLACED), *others


def holder_of(wrapper: Any) -> Hold:
    """The Hold that decides how long `wrapper` exists."""
    if wrapper is not None and not wrapper._bg_hold and (owner := Hold.at(wrapper._bg_address)):
        return owner
    for candidate in () if wrapper is None else (wrapper, *wrapper._bg_roots):
        if candidate._bg_hold is not None and isinstance(candidate, Wrapper):
            hold: Hold = candidate._bg_hold
            return hold
    return forever


def add_follower(followers: dict[int, Any] | None, wrapper: Any) -> dict[int, Any]:
    """Lists a wrapper among those that are closed before some Hold's."""
    followers = {} if followers is None else followers
    followers[id(wrapper._bg_hold)] = ref(wrapper)
    return followers


def depend_on(wrapper: Any, kept: list[Any]) -> None:
    """A new object is to be closed before any object that it keeps."""
    for hold in kept:
        if type(hold) is Hold and hold is not wrapper._bg_hold:
            hold.dependants = add_follower(hold.dependants, wrapper)


def keep_makers(wrapper: Any, lenders: Lenders) -> None:
    """A smart pointer's object is the caller's, but what it points at may be in what made it."""
    for place, maker in enumerate(lenders):
        uses: list[Any] = []
        try:
            if isinstance(maker, Wrapper) and is_open(maker):
                use(maker, uses)
            elif getattr(maker, "_bg_role", 0) == lib.BINDGEN_FOR_DISPLACED:
                maker = [maker]
            if kept := maker if type(maker) is list else uses:
                holder_of(wrapper).keep(-1 - place, kept)
                depend_on(wrapper, kept)
        finally:
            end_uses(uses)


def field_key(wrapper: Any, field: Hashable) -> Hashable:
    return (wrapper is not None and wrapper._bg_address) or 0, field


def keep_as(wrapper: Any, field: Hashable, kept: list[Any]) -> None:
    """Keeps what a field points at, until the field is set again."""
    holder_of(wrapper).keep(field_key(wrapper, field), kept)


def displaced_by(lender: Any) -> Any:
    """None, or a root for a result that may point at what `lender` keeps now and replaces later."""
    is_object = lender is None or isinstance(lender, Wrapper)
    if survivors and isinstance(lender, Wrapper):
        load("objects.co_owning").take_over(lender)
    return holder_of(lender).anchor_for_loans() if is_object else None


def until_assigned(wrapper: Any, field: str) -> Lenders:
    """The lenders of what a field owns, and so destroys when it is assigned."""
    hold, key = holder_of(wrapper), (field_key(wrapper, field), None)
    if not (hold.needs or {}).get(key):
        hold.keep(key, [new_anchor([])])
    return wrapper, (hold.needs or {})[key][0]


def assigned(wrapper: Any, field: str) -> None:
    for anchor in (holder_of(wrapper).needs or {}).pop((field_key(wrapper, field), None), ()):
        anchor._bg_address = None


def borrow(wrapper: Any, lenders: Lenders) -> None:
    """Makes an owned value depend on the owners of the pointers that it holds."""
    hold = wrapper._bg_hold
    roots = {id(each): each for each in (*wrapper._bg_roots, *roots_of(lenders))}
    wrapper._bg_roots = tuple(roots.values())
    if not C_RUNTIME and roots:
        Hold.listed.pop(wrapper._bg_address, None)
    if not hold.trivial:
        # Its destructor may follow those pointers, so it has to run before the owners' do.
        holds = [root._bg_hold for root in wrapper._bg_roots if root._bg_hold is not None]
        hold.keep(None, holds)
        for owner in holds:
            owner.borrowers = add_follower(owner.borrowers, wrapper)

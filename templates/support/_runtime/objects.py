"""Wrappers of native objects, and who keeps whom alive."""

from __future__ import annotations

from collections.abc import Hashable
from types import MemberDescriptorType
from weakref import WeakSet, ref

from .codec import Lenders
from .hints import TYPE_CHECKING, Any, NoReturn
from .lifetime import COUNTS_REFERENCES, Hold, Token, claim, forever, pin
from .storage import Storage
from .usage import release_if_idle
from .variables import Metaclass

if TYPE_CHECKING:
    from typing import Self

    from .classes import Class

_NATIVE_STATE = ("_bg_address", "_bg_const", "_bg_overrides", "_bg_roots")


class Native(metaclass=Metaclass):
    """What all wrappers share. It has no storage, so that exceptions can derive from it too."""

    if TYPE_CHECKING:
        # Prefixed, to stay clear of the library's members and of a subclass's own attributes.
        _native_class: Class
        # A Hold if the object is owned, a plain int if it is lent, None once it is closed.
        _bg_address: int | None
        _bg_roots: tuple[Any, ...]
        _bg_const: bool
        _bg_overrides: Token | None
    else:
        __slots__ = ()

    def __enter__(self) -> Self:
        pin_object(self)
        return self

    def __exit__(self, *_exception: object) -> None:
        close(self)


def refuse_construction(self: Native, /, *_args: Any, **_kwargs: Any) -> None:
    raise TypeError(f"{type(self).__qualname__} {self._native_class.unconstructible}")


def refuse_pickling(self: object) -> NoReturn:
    """`copy` ends up here too, for what has no `__copy__`."""
    uses = "pickled" if getattr(self, "__copy__", None) else "pickled or copied"
    raise TypeError(f"a native {type(self).__qualname__} cannot be {uses}")


def _prepare_subclass(subclass: Any) -> None:
    bound = subclass._native_class.python
    for base in subclass.__mro__:
        if "_native_class" in vars(base) and not issubclass(bound, base):
            names = f"{bound.__qualname__} and {base.__qualname__}"
            raise TypeError(f"a Python class has one native object, so cannot be both {names}")
    if getattr(bound, "__copy__", None) and subclass.__copy__ is bound.__copy__:
        subclass.__copy__ = _copy_of_subclass


def _copy_of_subclass(self: Any) -> Any:
    """The copy constructor makes an object of the bound class, with no Python attributes."""
    subclass: Any = type(self)
    made, copy = self._native_class.python.__copy__(self), subclass.__new__(subclass)
    for name in _NATIVE_STATE:
        setattr(copy, name, getattr(made, name))
    if roots := (holder_of(copy).needs or {}).get("roots"):
        roots[0].wrapper = ref(copy)
    for name in _own_attributes(self):
        object.__setattr__(copy, name, getattr(self, name))
    return copy


def _own_attributes(wrapper: Native) -> list[str]:
    """Those that a Python subclass has added."""
    members = (vars(each).items() for each in type(wrapper).__mro__ if each is not Storage)
    slots = [name for each in members for name, it in each if type(it) is MemberDescriptorType]
    return [*getattr(wrapper, "__dict__", ()), *(name for name in slots if hasattr(wrapper, name))]


class Object(Native, Storage):
    __slots__ = ()
    __reduce__ = refuse_pickling

    if not TYPE_CHECKING:
        __init__ = refuse_construction

        def __init_subclass__(cls, **options):
            super().__init_subclass__(**options)
            if not cls.__module__.endswith("._bindings"):
                _prepare_subclass(cls)

        def __deepcopy__(self, memo):
            from copy import deepcopy

            if not getattr(self, "__copy__", None):
                refuse_pickling(self)
            copy = memo[id(self)] = self.__copy__()
            for name in _own_attributes(copy):
                object.__setattr__(copy, name, deepcopy(getattr(copy, name), memo))
            return copy

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Native):
            return NotImplemented
        if not (is_open(self) and is_open(other)):
            return self is other
        mine, theirs = self._native_class, other._native_class
        common = mine if mine is theirs or mine in theirs.upcasts else theirs
        if common is not mine and common not in mine.upcasts:
            return False
        return common.address(self) == common.address(other)

    def __hash__(self) -> int:
        # Remembered, so that a wrapper in a set can still be found once it is closed.
        if not hasattr(self, "_bg_hash"):
            self._bg_hash = hash(self._bg_address) if is_open(self) else 0
        return self._bg_hash

    def __repr__(self) -> str:
        address = self._bg_address if is_open(self) else None
        state = "(closed)" if address is None else f"at {address:#x}"
        return f"<{type(self).__module__}.{type(self).__qualname__} {state}>"


class Error(Native, Exception):
    """The base of a library's own exception classes."""

    _bg_address = None

    def what(self) -> str:
        """The message."""
        return str(self)

    def __reduce__(self) -> Any:
        # The C++ object stays behind: the class, the message and Python attributes travel.
        state = {key: value for key, value in vars(self).items() if key not in _NATIVE_STATE}
        return _bare_error, (type(self), self.args), state


def _bare_error(kind: type[Error], args: tuple[Any, ...]) -> Error:
    return kind.__new__(kind, *args)


class Anchor(Storage):
    """Stands among the roots for what is no wrapper: Python's memory, or a field's contents."""

    def __init__(self, memory: Any) -> None:
        self._bg_address = pin(1, [memory, claim(memory)])


def is_open(wrapper: Native) -> bool:
    return getattr(wrapper, "_bg_address", None) is not None and all(
        root._bg_address is not None for root in wrapper._bg_roots
    )


def roots_of(lenders: Lenders) -> tuple[Any, ...]:
    """The owners of whatever `lenders` may have lent."""
    roots: dict[int, Any] = {}
    for lender in lenders:
        if isinstance(lender, Native):
            address = lender._bg_address
            if address is None or isinstance(address, Hold) or lender._bg_overrides:
                roots[id(lender)] = lender
                lender._native_class.may_have_lent = True
            roots.update((id(root), root) for root in lender._bg_roots)
        elif isinstance(lender, Anchor):
            roots[id(lender)] = lender
        elif lender is not None:
            roots[id(lender)] = Anchor(lender)
    return tuple(roots.values())


def pin_object(wrapper: Any, address: int | None = None) -> int:
    """An address within `wrapper`, which keeps it and its owners from being destroyed."""
    own_address = getattr(wrapper, "_bg_address", None)
    if own_address is None:
        raise ValueError(
            f"this {type(wrapper).__qualname__} was closed, handed over or never initialised"
        )
    # The C++ half of a Python subclass is of no use without the Python half.
    kept = [own_address, wrapper] if wrapper._bg_overrides else [own_address]
    for root in wrapper._bg_roots:
        if root._bg_address is None:
            name = type(wrapper).__qualname__
            raise ValueError(f"the owner of this {name} was closed, handed over or reassigned")
        kept.append(root._bg_address)
    return pin(own_address if address is None else address, kept)


def close(wrapper: Native) -> None:
    """Destroys an owned object now, or when the calls and native objects that use it end."""
    close_borrowers(wrapper)
    hold = None if COUNTS_REFERENCES else getattr(wrapper, "_bg_address", None)
    wrapper._bg_address = None
    if isinstance(hold, Hold):
        release_if_idle(hold)


def close_borrowers(wrapper: Native) -> None:
    for borrower in list(getattr(getattr(wrapper, "_bg_address", None), "borrowers", None) or ()):
        if (dependant := borrower.wrapper()) is not None:
            close(dependant)


class _Borrower:
    """Lets an owner find a wrapper without relying on that wrapper's `==` or hash."""

    def __init__(self, wrapper: Native) -> None:
        self.wrapper = ref(wrapper)


def holder_of(wrapper: Native | None) -> Hold:
    """The Hold that decides how long `wrapper` exists."""
    if wrapper is not None:
        for candidate in (wrapper, *wrapper._bg_roots):
            if isinstance(candidate._bg_address, Hold):
                return candidate._bg_address
    return forever


def keep_with(candidates: list[Any], *items: Any) -> None:
    """Keeps `items` as long as the first wrapper among `candidates`."""
    keep(next((each for each in candidates if isinstance(each, Native)), None), *items)


def keep(wrapper: Native | None, *items: Any) -> None:
    """Keeps lowered arguments alive as long as `wrapper`, or until exit if there is none."""
    hold = holder_of(wrapper)
    for item in items:
        hold.keep(int(item) if isinstance(item, int) else id(item), item)


def keep_as(wrapper: Native | None, key: Hashable, item: Any) -> None:
    """Keeps what a field points at, until the field is set again."""
    holder_of(wrapper).keep(_field_key(wrapper, key), item)


def with_kept(wrapper: Native | None, key: Hashable) -> Lenders:
    """The lenders of what a pointer field points at."""
    return wrapper, (holder_of(wrapper).needs or {}).get(_field_key(wrapper, key))


def until_assigned(wrapper: Native | None, key: Hashable) -> Lenders:
    """The lenders of what a field owns, and so destroys when it is assigned."""
    hold, slot = holder_of(wrapper), _field_key(wrapper, (key, "contents"))
    if not (hold.needs or {}).get(slot):
        hold.keep(slot, Anchor(None))
    return wrapper, (hold.needs or {})[slot]


def assigned(wrapper: Native | None, key: Hashable) -> None:
    contents = (holder_of(wrapper).needs or {}).pop(_field_key(wrapper, (key, "contents")), None)
    if contents is not None:
        contents._bg_address = None


def _field_key(wrapper: Native | None, key: Hashable) -> Hashable:
    return 0 if wrapper is None else int(wrapper._bg_address or 0), key


def lenders(receiver: Native, result: int, *arguments: Any) -> Lenders:
    """A method lends from its object, unless it hands one of its arguments back."""
    same = [each for each in arguments if getattr(each, "_bg_address", each) == result]
    return (
        (*same, receiver) if same and not isinstance(same[0], Native) else (*same,) or (receiver,)
    )


def copied(copy: Any, source: Native) -> Any:
    """A copy points where its source does, so it needs what its source needs."""
    # Copied as bytes, a struct shares whatever its source's `free` function releases.
    shallow = source._native_class.plain and not holder_of(source).trivial
    borrow(copy, (source,), siblings=not shallow)
    return copy


def borrow(wrapper: Native, lenders: Lenders, *, siblings: bool = False) -> None:
    """Makes an owned value depend on the owners of the pointers that it holds."""
    hold = holder_of(wrapper)
    owners: list[Any] = []
    for lender in lenders:
        # A cursor made from a cursor points where that one did: chains must not pile up.
        if siblings or (type(lender) is type(wrapper) and lender._bg_roots):
            owners += lender._bg_roots
            if isinstance(lender._bg_address, Hold):
                for key, item in (lender._bg_address.needs or {}).items():
                    if key != "roots":
                        hold.keep(key, item)
        else:
            owners.append(lender)
    wrapper._bg_roots = roots_of(tuple(owners))
    if hold.trivial:
        return
    # Its destructor may follow those pointers, so it has to run before the owners' do.
    borrower = _Borrower(wrapper)
    holds = [root._bg_address for root in wrapper._bg_roots]
    hold.keep("roots", [borrower, *holds])
    for owner in holds:
        if isinstance(owner, Hold):
            if owner.borrowers is None:
                owner.borrowers = WeakSet()
            owner.borrowers.add(borrower)

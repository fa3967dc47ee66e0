"""The base classes of wrappers, and what `interop` does with any wrapper."""

from __future__ import annotations

from _weakref import ref

from ..hints import TYPE_CHECKING, Any, NoReturn
from ..process.deferred import load
from ..process.errors import mismatch
from ..process.extension import capi
from . import uses
from .metaclass import Metaclass
from .pointers import LentPointer, interop_ffi, owner_of_memory
from .storage import C_RUNTIME, STATE, Hold, Storage, Wrapper

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Self

    from .classes import Class


class _Closer:
    """Any release's `interop.close` calls `_native_class.close`, so that may never change."""

    @staticmethod
    def close(wrapper: Any) -> None:
        wrapper._bg_close()


def _enter(self: Any) -> Any:
    uses.check_open(self)
    return self


def _exit(self: Any, *_exception: object) -> None:
    uses.close(self)


def class_of(bound: Any) -> Class:
    """For a wrapper or a class of any package, which may not have loaded its wrappers yet."""
    bound._bg_package.wrappers()
    described: Class = bound._bg_class
    return described


def refuse_construction(self: Wrapper, /, *_args: Any, **_kwargs: Any) -> None:
    reason = "has no bound constructor"
    if class_of(self).is_abstract:
        reason = "is abstract: an `overridable` rule lets Python subclass it"
    raise TypeError(f"{type(self).__qualname__} {reason}")


def refuse_pickling(self: object) -> NoReturn:
    """`copy` ends up here too, for what has no `__copy__`."""
    actions = "pickled" if getattr(self, "__copy__", None) else "pickled or copied"
    raise TypeError(f"a native {type(self).__qualname__} cannot be {actions}")


def iterate_by_index(self: Any) -> Iterator[Any]:
    return map(self.__getitem__, range(len(self)))


class _Indexed:
    """The methods of a struct that may be the first of several, under the names that help shows."""

    def __getitem__(self, place: Any, /) -> Any:
        return load("codecs.struct_arrays").item_of(self, place)

    def __setitem__(self, place: Any, value: Any, /) -> None:
        load("codecs.struct_arrays").set_item(self, place, value)


item_of = capi().make_item_method() if C_RUNTIME else _Indexed.__getitem__
set_item = _Indexed.__setitem__


def _bound_classes(subclass: type) -> list[Any]:
    return [base for base in subclass.__mro__ if "_bg_package" in vars(base)]


def _refuse_overrides(subclass: Any, bound: Any) -> None:
    """C++ would never call them."""
    if vars(bound).get("_bg_is_overridable"):
        return
    for name in (each for base in bound.__mro__ for each in vars(base).get("_bg_virtuals", ())):
        definer = next((base for base in subclass.__mro__ if name in vars(base)), bound)
        if "_bg_package" not in vars(definer):
            rule = f"an `overridable` rule for {bound.__qualname__}"
            raise TypeError(f"{name} is virtual: for C++ to call your override, it needs {rule}")


def _prepare_subclass(subclass: Any) -> None:
    bound, *others = _bound_classes(subclass)
    for base in others:
        if not issubclass(bound, base):
            names = f"{bound.__qualname__} and {base.__qualname__}"
            raise TypeError(f"a Python class has one native object, so cannot be both {names}")
    _refuse_overrides(subclass, bound)
    if vars(bound).get("_bg_is_counted"):
        _finalise_as_counted(subclass)
    if getattr(bound, "__copy__", None) and subclass.__copy__ is bound.__copy__:
        subclass.__copy__ = _copy_of_subclass


def _finalise_as_counted(subclass: Any) -> None:
    own, leave = (
        getattr(subclass, "__del__", None),
        load("objects.co_owning").leave_to_native_owners,
    )

    def finalise(self: Any) -> None:
        try:
            if own:
                own(self)
        finally:
            if type(self) is subclass:
                leave(self)

    subclass.__del__ = finalise


def _copy_of_subclass(self: Any) -> Any:
    """The copy constructor makes an object of the bound class, with no Python attributes."""
    subclass: Any = type(self)
    made, copy = _bound_classes(subclass)[0].__copy__(self), subclass.__new__(subclass)
    for name in STATE:
        setattr(copy, name, getattr(made, name))
    copy._bg_is_pointee = False
    for items in (copy._bg_hold.needs or {}).values():
        for each in items:
            for followers in (
                getattr(each, name, None)
                for name in ("borrowers", "dependants")
                if type(each) is Hold
            ):
                if id(copy._bg_hold) in (followers or ()):
                    followers[id(copy._bg_hold)] = ref(copy)  # type: ignore[index]
    for name in _own_attributes(self):
        object.__setattr__(copy, name, getattr(self, name))
    return copy


def _own_attributes(wrapper: Wrapper) -> list[str]:
    """Those that a Python subclass has added."""
    slot_type = type(vars(Storage)["_bg_hash"])
    members = (vars(each).items() for each in type(wrapper).__mro__ if each is not Storage)
    slots = [name for each in members for name, it in each if type(it) is slot_type]
    return [*getattr(wrapper, "__dict__", ()), *(name for name in slots if hasattr(wrapper, name))]


def _aggregates() -> Any:
    return load("objects.aggregates")


def _pointee(wrapper: Any) -> Any:
    return wrapper._bg_pointee() if getattr(wrapper, "_bg_pointee", None) else wrapper


# An annotation in the class itself would show in the type hints of every subclass.
_NOTHING: Any = None


class Object(Storage, Wrapper, metaclass=Metaclass):
    """It has few bases, since Python searches each for every special method of a new class."""

    __slots__ = ()
    _native_class = _Closer
    # For an aggregate of plain values, its fields' names and the defaults that are constant.
    _bg_fields = _NOTHING
    # For a smart pointer, the method that lends its pointee.
    _bg_pointee = _NOTHING

    if TYPE_CHECKING:

        def __init__(self, /, *_args: NoReturn, **_kwargs: NoReturn) -> None: ...
        def __enter__(self) -> Self: ...
        def __exit__(self, *_exception: object) -> None: ...

    else:
        # The C storage has its own.
        if not C_RUNTIME:
            __enter__, __exit__, _bg_close = _enter, _exit, _exit
        __init__ = refuse_construction

        def __reduce__(self):
            return _aggregates().reduce(self) if self._bg_fields else refuse_pickling(self)

        def __init_subclass__(cls, **options):
            if "_bg_package" not in cls.__dict__:
                super().__init_subclass__(**options)
                if hasattr(cls, "_bg_package"):
                    _prepare_subclass(cls)

    @classmethod
    def _bg_rebuild(cls, values: tuple[Any, ...]) -> Self:
        made = cls.__new__(cls)
        _bound_classes(cls)[0].__init__(made, *values)
        return made

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        from copy import deepcopy

        copier = getattr(self, "__copy__", None) or refuse_pickling(self)
        copy: Self = copier()
        memo[id(self)] = copy
        for name in _own_attributes(copy):
            object.__setattr__(copy, name, deepcopy(getattr(copy, name), memo))
        return copy

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Wrapper):
            return NotImplemented
        if self is other or not (uses.is_open(self) and uses.is_open(other)):
            return self is other
        if self._bg_fields and getattr(other, "_bg_fields", None) is self._bg_fields:
            return bool(_aggregates().values_of(self) == _aggregates().values_of(other))
        if self._bg_pointee or getattr(other, "_bg_pointee", None):
            first, second = _pointee(self), _pointee(other)
            return first is second or (first is not None and Object.__eq__(first, second) is True)
        if type(self) is type(other):
            return bool(self._bg_address == other._bg_address)
        mine, theirs = class_of(self), class_of(other)
        common = mine if mine is theirs or mine in theirs.upcasts else theirs
        if common is not mine and common not in mine.upcasts:
            return False
        return mine.upcast(common, self._bg_address) == theirs.upcast(common, other._bg_address)

    def __hash__(self) -> int:
        if self._bg_fields and uses.is_open(self):
            return int(_aggregates().hash_of(self))
        if self._bg_pointee and uses.is_open(self):
            return 0 if (pointee := self._bg_pointee()) is None else Object.__hash__(pointee)
        # Remembered, so that a wrapper in a set can still be found once it is closed.
        if not hasattr(self, "_bg_hash"):
            self._bg_hash = hash(self._bg_address) if uses.is_open(self) else 0
        return self._bg_hash

    def __repr__(self) -> str:
        if self._bg_fields and uses.is_open(self):
            return str(_aggregates().describe(self))
        state = f"at {self._bg_address:#x}" if uses.is_open(self) else "(closed)"
        return f"<{type(self).__module__}.{type(self).__qualname__} {state}>"


class NativeFunction(Object):
    """A native function pointer or `std::function`. It can be called, and passed back."""

    __slots__ = ()

    def __call__(self, *_arguments: Any) -> Any:
        raise TypeError("Python cannot supply this native function's arguments")

    def __copy__(self) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<native {type(self).__qualname__} at {self._bg_address or 0:#x}>"


class Error(Wrapper, Exception, metaclass=Metaclass):
    """The base of a library's own exception classes."""

    _bg_address = _bg_hold = _bg_link = None
    _bg_const = _bg_has_lent = False
    _bg_roots = ()
    _native_class = _Closer
    __enter__, __exit__, _bg_close = _enter, _exit, _exit

    def what(self) -> str:
        """The message."""
        return str(self)

    def __reduce__(self) -> Any:
        from copyreg import __newobj__  # type: ignore[attr-defined]

        # The C++ object stays behind: the class, the message and Python attributes travel.
        state = {key: value for key, value in vars(self).items() if not key.startswith("_bg_")}
        return __newobj__, (type(self), *self.args), state


# What `help` calls them.
for _kind in (Wrapper, Object, NativeFunction, Error, Metaclass):
    type.__setattr__(_kind, "__module__", "bindgen")
del _kind


def close(obj: Any, /) -> None:
    """Destroys a bound object now, or when the calls and native objects that use it end."""
    # Not `isinstance`: it may come from a package of another release.
    if not hasattr(type(obj), "_native_class"):
        raise mismatch("an object of a bound class", obj)
    obj._native_class.close(obj)


def cast(target: Any, value: Any) -> Any:
    """Reinterprets a value, unchecked, as C does.

    `target` is the name of a C type, for a cffi value, or a bound class, for a borrowed object.
    """
    lenders: tuple[Any, ...] = (value,) if isinstance(value, Wrapper) else ()
    if type(value) is LentPointer:
        lenders = value._bg_roots
    elif lenders:
        value = uses.check_open(value)
    elif (owner := owner_of_memory(value)) is not None:
        lenders = (owner,)
    if isinstance(target, type) and issubclass(target, Wrapper):
        address = int(interop_ffi.cast("uintptr_t", value or 0))
        return class_of(target).lend(address, lenders) if address else None
    return interop_ffi.cast(target, 0 if value is None else value)

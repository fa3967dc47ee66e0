"""Pointers into memory that some object owns, and the `ffi` that takes them.

A cffi pointer cannot be subclassed, so one that has roots is wrapped, and checks them on each use.
`_native/capi/codecs/buffers.h` makes and passes them in C.
"""

from __future__ import annotations

from _operator import index
from _weakref import ref

from ..hints import TYPE_CHECKING, Any
from ..process.extension import capi, ffi
from .keeping import new_anchor
from .storage import C_RUNTIME
from .uses import end_uses, is_open, use

# By its address, a weak reference to the anchor whose Hold frees each block that Python owns.
_owned_memory: dict[int, ref[Any]] = {}


def own_memory(address: int, hold: Any) -> Any:
    """A root that ends when the block is freed, which `hold` does if the program does not."""
    anchor = new_anchor([])
    anchor._bg_hold, owners = hold, _owned_memory
    owners[address] = ref(anchor, lambda it: owners.get(address) is it and owners.pop(address))
    return anchor


def owner_of_memory(value: Any) -> Any:
    """None unless it is a pointer to the start of such a block."""
    value = unchecked(value)
    is_pointer = isinstance(value, ffi.CData) and ffi.typeof(value).kind == "pointer"
    owner = _owned_memory.get(int(ffi.cast("uintptr_t", value))) if is_pointer else None
    return owner() if owner else None


def forget_memory(value: Any) -> None:
    _owned_memory.pop(int(ffi.cast("uintptr_t", unchecked(value))), None)


class LentMemory:
    """To `uses.py` it is a lent wrapper, which is open as long as its roots are."""

    __slots__ = ()
    _bg_roots: tuple[Any, ...]
    _bg_address, _bg_hold, _bg_link = 1, None, None


def end_of(place: Any) -> int:
    """How far an index or a slice reaches into an array of unknown length."""
    if not isinstance(place, slice):
        ends = [index(place), index(place) + 1]
    elif place.stop is None:
        raise ValueError("the length of this array is unknown, so a slice needs an end")
    else:
        ends = [index(place.start or 0), index(place.stop)]
    if min(ends) < 0:
        raise IndexError("the length of this array is unknown, so an index cannot be negative")
    return max(ends)


def anchored(pointer: Any, lent: Any) -> Any:
    """A cffi pointer for a buffer, which cannot be checked and so delays the owner's end."""
    kept: list[Any] = []
    try:
        use(lent, kept)
        anchor = new_anchor([*kept, lent])
    finally:
        end_uses(kept)
    return ffi.gc(pointer, lambda _pointer: anchor)


class _PointerBase:
    __slots__ = ("_bg_roots", "_is_start", "_pointer")

    def __getitem__(self: Any, place: Any) -> Any:
        return self._read(place)

    def __setitem__(self: Any, place: Any, value: Any) -> None:
        self._write(place, value)


if C_RUNTIME and not TYPE_CHECKING:
    _PointerBase = capi().make_pointer_base()


class LentPointer(_PointerBase):
    """Acts as the cffi pointer in it, until its owner is closed. It is open as `LentMemory` is."""

    __slots__ = ("__weakref__",)
    _bg_address, _bg_hold, _bg_link = 1, None, None

    def __init__(self, pointer: Any, roots: tuple[Any, ...]) -> None:
        self._pointer, self._bg_roots, self._is_start = pointer, roots, False

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """For `isinstance(pointer, ffi.CData)`."""
        return ffi.CData

    def _derived(self, value: Any) -> Any:
        """A slice, a sum or a cast points into the same memory."""
        is_address = isinstance(value, ffi.CData) and is_pointer(value)
        return LentPointer(value, self._bg_roots) if is_address else value

    def _read(self, place: Any) -> Any:
        if self._is_start:
            end_of(place)
        kept: list[Any] = []
        try:
            use(self, kept)
            item = self._pointer[place]
        finally:
            end_uses(kept)
        return item if type(item) in (int, float) else self._derived(item)

    def _write(self, place: Any, value: Any) -> None:
        if self._is_start:
            end_of(place)
        kept: list[Any] = []
        try:
            use(self, kept)
            self._pointer[place] = unwrap(value, kept)
        finally:
            end_uses(kept)

    def __len__(self) -> int:
        return len(self._pointer)

    def __iter__(self) -> Any:
        return map(self.__getitem__, range(len(self)))

    def __add__(self, offset: Any) -> Any:
        return self._derived(self._pointer + offset)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        return self._derived(self._pointer - unchecked(other))

    def __rsub__(self, other: Any) -> Any:
        return other - self._pointer

    def __bool__(self) -> bool:
        return bool(self._pointer)

    def __eq__(self, other: object) -> Any:
        return self._pointer == unchecked(other)

    def __lt__(self, other: Any) -> Any:
        return self._pointer < unchecked(other)

    def __le__(self, other: Any) -> Any:
        return self._pointer <= unchecked(other)

    def __gt__(self, other: Any) -> Any:
        return self._pointer > unchecked(other)

    def __ge__(self, other: Any) -> Any:
        return self._pointer >= unchecked(other)

    def __hash__(self) -> int:
        return hash(self._pointer)

    def __reduce_ex__(self, _protocol: object) -> Any:
        raise TypeError("a pointer cannot be pickled or copied")

    def __repr__(self) -> str:
        return repr(self._pointer) if is_open(self) else f"{repr(self._pointer)[:-1]} (closed)>"


def unchecked(value: Any) -> Any:
    """The cffi pointer in a lent one, for its type or its address alone; or else `value`."""
    return value._pointer if type(value) is LentPointer else value


def unwrap(value: Any, kept: list[Any]) -> Any:
    """Likewise, but its memory lasts until the uses in `kept` end."""
    if type(value) is not LentPointer:
        return value
    use(value, kept)
    return value._pointer


def is_pointer(value: Any) -> bool:
    """For a cffi value, lent or not."""
    return ffi.typeof(unchecked(value)).kind in ("pointer", "array")


def _unwrapping(function: Any, derives: bool) -> Any:
    """If it `derives`, a pointer that `function` returns points into the same memory."""

    def call(*args: Any, **kwargs: Any) -> Any:
        if LentPointer not in map(type, (*args, *kwargs.values())):
            return function(*args, **kwargs)
        kept: list[Any] = []
        try:
            named = kwargs and {name: unwrap(each, kept) for name, each in kwargs.items()}
            result = function(*[unwrap(each, kept) for each in args], **named)
        finally:
            end_uses(kept)
        if not derives:
            return result
        lent = next(each for each in (*args, *kwargs.values()) if type(each) is LentPointer)
        return lent._derived(result)

    return call


class _Ffi:
    """cffi's `FFI`, whose functions also take lent pointers."""

    def __getattr__(self, name: str) -> Any:
        found = getattr(ffi, name)
        if callable(found) and not isinstance(found, (type, ffi.CData)):
            derives = name in ("addressof", "cast", "gc")
            found = vars(self)[name] = _unwrapping(found, derives)
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(ffi, name, value)

    def __dir__(self) -> list[str]:
        return dir(ffi)

    @staticmethod
    def buffer(cdata: Any, size: int = -1) -> Any:
        if type(cdata) is LentPointer:
            cdata = anchored(cdata._pointer, cdata)
        return ffi.buffer(cdata, size) if size >= 0 else ffi.buffer(cdata)


interop_ffi: Any = _Ffi()

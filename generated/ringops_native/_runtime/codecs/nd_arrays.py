"""NumPy arrays, for classes under an `array` rule and for `arrays = "numpy"`.

The message is that of `_native/shim/layout.h`. NumPy is imported only when it is needed.
"""

from __future__ import annotations

import struct
import sys
from math import prod
from types import SimpleNamespace

from ..hints import Any
from ..objects.classes import Class, Received, hold_once
from ..objects.keeping import roots_of
from ..objects.storage import Hold, Token
from ..objects.uses import end_uses
from ..process.common import Ref
from ..process.errors import ArgumentError
from ..process.extension import CppFunctions, address_of, capi, ffi, lib
from . import arrays
from .base import CONVERTED, EXACT, PROMOTED, Codec, Kept, Lenders, Reader, Writer, fixed
from .instances import Reference, Value, is_const_whole
from .refs import MessageRef
from .scalars import Number

_HEAD = struct.Struct("=Q4qQ")
# The kinds of number that each kind takes without losing more than precision.
_TAKES = {"b": "b", "i": "biu", "u": "biu", "f": "biufV", "V": "biufV", "c": "biufcV"}
_PROBLEMS = {
    -1: "this object's element type is not among the `dtypes` of its `array` rule",
    -2: "the `array` rule gives this object another number of strides than of axes",
}


def _numpy() -> Any:
    return __import__("numpy")


def _dtype(item: Number) -> Any:
    name = item.dtype_name()
    return _numpy().dtype(__import__("ml_dtypes").bfloat16 if name == "bfloat16" else name)


def as_numpy(value: Any) -> Any:
    """It shares the memory of a buffer or a DLPack array."""
    try:
        return _numpy().asarray(value if hasattr(value, "__array__") else memoryview(value))
    except TypeError:
        return _numpy().from_dlpack(value)


class NdArray(Codec):
    def __init__(
        self,
        package: Any,
        items: tuple[Number, ...],
        ndim: int = 0,
        extents: tuple[int, ...] = (),
        is_const: bool = False,
        follows_const: bool = False,
        borrows: bool = False,
        keeps: bool = False,
    ) -> None:
        """With no `ndim`, any number of axes will do. A negative extent stands for any.

        An argument that `is_const` may be converted, and native code `keeps` it if it wants to.
        A result that `borrows` needs its lenders, even if it has an owner.
        """
        self.package, self.items, self.ndim, self.extents = package, items, ndim, extents
        self.is_const, self.follows_const = is_const, follows_const
        self.borrows, self.keeps = borrows, keeps
        self._elements = {(each.kind, each.size()): n for n, each in enumerate(items)}

    @property
    def expected(self) -> str:
        dtypes = " or ".join(each.dtype_name() for each in self.items)
        return f"{'an' if self.is_const else 'a writable'} array of {dtypes}"

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        fits = len(shape) == self.ndim and all(
            wanted < 0 or wanted == given for wanted, given in zip(self.extents, shape)
        )
        if not (fits or (shape and not self.ndim)):
            listed = ", ".join("any" if each < 0 else str(each) for each in self.extents) or "..."
            wanted = f"({listed}{',' * (self.ndim == 1)})"
            raise ArgumentError(f"expected an array of shape {wanted}, got one of {shape}")

    def _is_flat_list(self, value: Any) -> bool:
        if type(value) not in (list, tuple) or (self.ndim, len(self.items)) != (1, 1):
            return False
        has_numbers = not value or value[0] is None or isinstance(value[0], (int, float))
        return self.is_const and has_numbers and self.items[0].kind != "c"

    def _inspect(self, value: Any) -> tuple[arrays.Array, int]:
        """An array that fits, and what it cost to make."""
        is_listed = isinstance(value, (list, tuple))
        array, cost = None if is_listed else arrays.inspect(value), EXACT + self.is_const
        if array is None and not (is_listed and self.is_const):
            raise self.refuse(value)
        if array is not None and array.device[0] not in arrays.HOST_DEVICES:
            raise ArgumentError("this array is not in CPU memory")
        if array is not None and not self._is_column(array.shape):
            self._check_shape(array.shape)
        if array is None or (self.is_const and not self._has_elements(array)):
            converted, cost = self._converted(value if is_listed else as_numpy(value))
            array = arrays.inspect(converted)
        assert array is not None
        if not self._has_elements(array):
            unaligned = "an unaligned one" if self._element(array) is not None else ""
            got = unaligned or f"one of {array.describe()}"
            raise ArgumentError(f"expected {self.expected}, got {got}")
        if array.readonly and not self.is_const:
            raise ArgumentError(f"expected {self.expected}, got a read-only one")
        if self._is_column(array.shape):
            axis, cost = int(array.shape[0] == 1), cost + CONVERTED
            array.shape, array.strides = (array.shape[axis],), (array.strides[axis],)
        self._check_shape(array.shape)
        return array, cost

    def _is_column(self, shape: tuple[int, ...]) -> bool:
        """Whether it is a single column or row, which passes for a vector."""
        return self.ndim == 1 and len(shape) == 2 and 1 in shape

    def _element(self, array: arrays.Array) -> int | None:
        return self._elements.get((array.kind or "", array.itemsize))

    def _has_elements(self, array: arrays.Array) -> bool:
        part = array.itemsize // (1 + (array.kind == "c"))
        return self._element(array) is not None and not (array.address % part and array.length())

    def _converted(self, value: Any) -> tuple[Any, int]:
        numpy = _numpy()
        try:
            given = numpy.asarray(value)
        except ValueError as error:
            raise ArgumentError(f"expected {self.expected}: {error}") from None
        kind = given.dtype.kind
        if kind == "V" and given.dtype.name != "bfloat16":
            kind = "O"
        choices = []
        for item in (each for each in self.items if kind in _TAKES[each.kind] or not given.size):
            if item.kind != "V" or len(self.items) == 1 or kind == "V":
                is_same = (item.kind, item.size()) == (kind, given.itemsize)
                loss = (not numpy.can_cast(given.dtype, _dtype(item))) + (item.kind != kind)
                choices.append((PROMOTED if is_same else CONVERTED + loss, -item.size(), item))
        if not choices:
            raise ArgumentError(f"expected {self.expected}, got one of {given.dtype}")
        cost, _, item = min(choices, key=lambda choice: choice[:2])
        if item.kind in "iu" and given.size:
            for extreme in (given.min(), given.max()):
                item.lower(int(extreme), [])
        return given.astype(_dtype(item), copy=given is value), cost

    def rank(self, value: Any) -> int | None:
        try:
            if not self._is_flat_list(value):
                return self._inspect(value)[1]
            self._check_shape((len(value),))
        except (TypeError, ValueError, OverflowError):
            return None
        ranks: list[Any] = [*map(self.items[0].rank, value)]
        return None if None in ranks else PROMOTED + int(max(ranks, default=EXACT))

    def weighs_contents(self, value: Any) -> bool:
        return True

    def write(self, out: Writer, value: Any) -> None:
        start, token = len(out.kept), None
        if self._is_flat_list(value):
            self._check_shape((len(value),))
            item, numbers = self.items[0], Writer(out.kept)
            for each in value:
                item.write(numbers, each)
            value = ffi.from_buffer(bytearray(numbers.finish()))
            head = address_of(value), 1, 0, item.size(), 0
            axes: tuple[int, ...] = (len(value) // item.size(), item.size())
        else:
            array = self._inspect(value)[0]
            if len(array.shape) > 32:
                raise ArgumentError("this array has more than 32 axes")
            flags = lib.BINDGEN_READ_ONLY_ARRAY * array.readonly
            head = array.address, len(array.shape), self._element(array) or 0, array.itemsize, flags
            value, axes = array.owner, (*array.shape, *array.strides)
        out.kept.append(value)
        if self.keeps:
            token = Token(lib.BINDGEN_KEEPER)
            token.hold.keep(0, out.kept[start:])
            out.kept.append(token)
        out.parts.append(_HEAD.pack(*head, token.number if token else 0))
        out.parts.append(struct.pack(f"={len(axes)}q", *axes))

    def for_c(self) -> tuple[Any, tuple[Any, ...]]:
        """NumPy's table of C functions, and the dtypes that need no other package."""
        module = sys.modules[_numpy().empty.__self__.__name__]
        return module._ARRAY_API, tuple(None if e.kind == "V" else _dtype(e) for e in self.items)

    def read(self, source: Reader, lenders: Lenders) -> Any:
        data, ndim, element, size, flags, owner = _HEAD.unpack(source.take(_HEAD.size))
        kept: Kept = []
        if owner:
            kept.append(hold_once(source.received, owner, CppFunctions.release_shared, False))
        axes = struct.unpack(f"={2 * ndim}q", source.take(16 * ndim))
        if element < 0:
            raise TypeError(_PROBLEMS[element])
        numpy, shape, dtype = _numpy(), axes[:ndim], _dtype(self.items[element])
        is_const = self.is_const or bool(
            self.follows_const and lenders and is_const_whole(lenders[0])
        )
        if flags & lib.BINDGEN_ELEMENTS_FOLLOW or not prod(shape):
            array = numpy.frombuffer(source.take(prod(shape) * size), dtype).reshape(shape).copy()
        elif not data:
            raise ValueError("this array has no memory")
        else:
            roots = roots_of(lenders) if self.borrows or not owner else ()
            array = numpy.asarray(self._memory(data, shape, axes[ndim:], size, kept, roots))
            array = array.view(dtype)
            # What a callback is lent may be on the stack, and a view cannot be taken back.
            if any(getattr(each, "_bg_role", 0) == lib.BINDGEN_FOR_CALLBACK for each in roots):
                array, is_const = array.copy(), True
        if is_const:
            array.flags.writeable = False
        return array

    def _memory(
        self, data: int, shape: Any, strides: Any, size: int, owned: Kept, roots: tuple[Any, ...]
    ) -> Any:
        base = Hold()
        base.keep(None, [*filter(None, map(_needed_of, roots))])
        if roots or not owned:
            add, remove, _ = capi(self.package.extension).pin_functions()
            owned = [*owned, hold_once({}, data, remove, True, share=add)]
        interface = {
            "version": 3,
            "data": (data, self.is_const),
            "typestr": f"|V{size}",
            "shape": shape,
            "strides": strides,
        }
        return SimpleNamespace(__array_interface__=interface, kept=(base, owned))


def _needed_of(root: Any) -> Any:
    """A view refers to no wrapper, since the collector cannot see through an array."""
    return root if getattr(root, "_bg_role", 0) == lib.BINDGEN_FOR_DISPLACED else root._bg_hold


def copy_back(value: Any, changed: Any) -> None:
    """Gives an argument the elements that the call left in its copy."""
    target = as_numpy(value)
    if target.squeeze().shape != changed.squeeze().shape or target.dtype != changed.dtype:
        raise ArgumentError(
            f"the call made an array of {changed.shape} and {changed.dtype} out of one of "
            f"{target.shape} and {target.dtype}: pass a Ref, or an object of the class, to get that"
        )
    target[...] = changed.reshape(target.shape)


class ArrayRef(MessageRef):
    """A non-const reference to a class that crosses as an array. An array is changed in place."""

    def __init__(self, array: NdArray, **reference: Any) -> None:
        super().__init__(**reference)
        self.array = array

    def rank(self, value: Any) -> int | None:
        is_array = not (isinstance(value, Ref) or value is None)
        return self.array.rank(value) if is_array else super().rank(value)

    def weighs_contents(self, value: Any) -> bool:
        return True

    def lower(self, value: Any, kept: Kept) -> Any:
        if isinstance(value, Ref) or value is None:
            return super().lower(value, kept)
        message = address_of(fixed(self.array.pack(value, kept), kept))
        kept.append(ffi.new("uintptr_t[]", [message, 0]))
        return address_of(kept[-1])

    def settle(
        self, value: Any, word: Any, lenders: Lenders, received: Received | None = None
    ) -> None:
        if isinstance(value, Ref) or not word:
            super().settle(value, word, lenders, received)
        elif (changed := self.read_cell(word, None, lenders, received)) is not None:
            copy_back(value, changed)


class ArrayOutput(Reference):
    """An object that the call may write to, for which an array may stand.

    If it `keeps` the object, as a constructor may, that must have the array's own memory.
    """

    def __init__(self, kind: Class, array: NdArray, keeps: bool = False, **reference: Any) -> None:
        super().__init__(kind, **reference)
        self.output, self.keeps = array, keeps

    def rank(self, value: Any) -> int | None:
        if isinstance(value, self.python):
            return super().rank(value)
        rank = self.output.rank(value)
        return None if rank is None else rank + CONVERTED

    def weighs_contents(self, value: Any) -> bool:
        return not isinstance(value, self.python)

    def lower(self, value: Any, kept: Kept) -> Any:
        if not (isinstance(value, self.python) or value is None):
            uses: Kept = []
            try:
                self.output.pack(value, uses)
            finally:
                end_uses(uses)
            given, value = as_numpy(value), self.python(value)
            if (
                self.keeps
                and given.size
                and not _numpy().may_share_memory(given, value._bg_array())
            ):
                raise ArgumentError("the call writes to this array, so it must be contiguous")
        return super().lower(value, kept)

    def settle(self, value: Any, word: Any, lenders: Lenders) -> None:
        if not (isinstance(value, self.python) or self.keeps or value is None):
            copy_back(value, self.kind.wrap(word)._bg_array())


class SharedArray(Value):
    """An object by value that shares its memory. If it had to copy the array that it was made of,
    that gets what the call wrote."""

    def coerce(self, value: Any) -> Any:
        made = super().coerce(value)
        if made is not value:
            self.note_copy(value, made)
        return made

    def note_copy(self, value: Any, made: Any) -> None:
        if (array := arrays.inspect(value)) is None or array.readonly:
            return
        elements = made._bg_array()
        if not _numpy().may_share_memory(as_numpy(value), elements):
            made._bg_hold.keep("copy of", [value, elements.tobytes()])

    def settle(self, value: Any, word: Any, lenders: Lenders) -> None:
        hold = Hold.at(word)
        if hold and (noted := (hold.needs or {}).get("copy of")):
            (given, earlier), elements = noted, self.kind.wrap(word)._bg_array()
            hold.keep("copy of", [])
            if elements.tobytes() != earlier:
                copy_back(given, elements)

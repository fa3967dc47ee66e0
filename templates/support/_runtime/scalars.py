"""Numbers, characters and enums."""

from __future__ import annotations

import enum
import struct
import sys
from operator import index

from .arrays import KINDS, dtype_name
from .codec import CONVERTED, EXACT, PROMOTED, Codec, Lenders, Reader, WordCodec, Writer, ffi
from .forms import Gives, ParameterForm, ResultForm, Takes
from .hints import Any

_INTEGER_FORMATS = {1: "b", 2: "h", 4: "i", 8: "q"}
_FLOAT_FORMATS = {2: "e", 4: "f", 8: "d"}
# A Python int prefers `int`, as a C++ literal does, then the wider types, then the narrower.
_INTEGER_PREFERENCE = "iqIQhHbB"


class Number(WordCodec):
    """`kind` and `size()` are the NumPy kind and item size of an array of these."""

    kind: str
    layout: struct.Struct

    def size(self) -> int:
        return self.layout.size

    def dtype_name(self) -> str:
        return dtype_name(self.kind, self.size())

    def element(self) -> tuple[int, int]:
        """DLPack's code and bits."""
        return KINDS.index(self.kind), 8 * self.size()

    def is_own_dtype(self, value: Any) -> bool:
        dtype = getattr(value, "dtype", None)
        return getattr(dtype, "name", None) == self.dtype_name() and not getattr(value, "ndim", 0)

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return word

    def write(self, out: Writer, value: Any) -> None:
        out.parts.append(self.layout.pack(self.lower(value)))

    def read(self, source: Reader, lenders: Lenders) -> Any:
        return self.lift(self.layout.unpack(source.take(self.layout.size))[0])


class Integer(Number):
    expected = "int"

    def __init__(self, ctype: str, bits: int | None = None) -> None:
        """`bits` narrows the range to that of a bit-field."""
        self.ctype = ctype
        size = ffi.sizeof(ctype)
        signed = int(ffi.cast(ctype, -1)) < 0
        code = _INTEGER_FORMATS[size] if signed else _INTEGER_FORMATS[size].upper()
        self.kind = "i" if signed else "u"
        self.layout = struct.Struct("=" + code)
        self.preference = 1 + _INTEGER_PREFERENCE.index(code)
        self.bits = bits or 8 * size
        self.low = -(1 << self.bits - 1) if signed else 0
        self.high = self.low + (1 << self.bits) - 1

    def rank(self, value: Any) -> int | None:
        if self.is_own_dtype(value):
            return EXACT
        try:
            fits = self.low <= index(value) <= self.high
        except TypeError:
            return None
        if not fits:
            return None
        promoted = isinstance(value, (bool, enum.Enum))
        return self.preference + (PROMOTED if promoted else EXACT)

    def lower(self, value: Any) -> Any:
        number = index(value)
        if not self.low <= number <= self.high:
            raise OverflowError(f"{number} is outside {self.low}..{self.high} ({self.ctype})")
        return number

    def parameter_form(self) -> ParameterForm:
        return ParameterForm(Takes.INTEGER, low=self.low, high=self.high)

    def result_form(self) -> ResultForm:
        return ResultForm(Gives.UNSIGNED if self.high >= 2**63 else Gives.SIGNED)


class Bool(Number):
    expected = "bool"
    ctype = "_Bool"
    kind = "b"
    layout = struct.Struct("=?")

    def rank(self, value: Any) -> int | None:
        if isinstance(value, bool) or self.is_own_dtype(value):
            return EXACT
        return CONVERTED + PROMOTED if isinstance(value, int) and value in (0, 1) else None

    def lower(self, value: Any) -> Any:
        if self.is_own_dtype(value):
            return bool(value)
        if index(value) not in (0, 1):
            raise OverflowError(f"{value} is outside 0..1 (bool)")
        return bool(value)

    def parameter_form(self) -> ParameterForm:
        return ParameterForm(Takes.BOOL, high=1)

    def result_form(self) -> ResultForm:
        return ResultForm(Gives.BOOL)


class Float(Number):
    expected = "float"
    kind = "f"

    def __init__(self, ctype: str) -> None:
        self.ctype = ctype
        self.layout = struct.Struct("=" + _FLOAT_FORMATS[ffi.sizeof(ctype)])

    def rank(self, value: Any) -> int | None:
        if self.is_own_dtype(value):
            return EXACT
        preference = 1 + 8 - self.size()
        if isinstance(value, float):
            return preference
        numeric = hasattr(value, "__float__") or hasattr(value, "__index__")
        return CONVERTED + preference if numeric and not getattr(value, "ndim", 0) else None

    def lower(self, value: Any) -> Any:
        return self.layout.unpack(self.pack(value))[0]

    def pack(self, value: Any) -> bytes:
        if not (hasattr(value, "__float__") or hasattr(value, "__index__")):
            raise self.refuse(value)
        return self.layout.pack(float(value))

    def parameter_form(self) -> ParameterForm:
        return ParameterForm(Takes.FLOAT if self.ctype == "float" else Takes.DOUBLE)

    def result_form(self) -> ResultForm:
        return ResultForm(Gives.LIFTED if self.size() == 2 else Gives.REAL)


class Half(Float):
    """float16, which crosses as its bits."""

    def __init__(self) -> None:
        self.ctype = "uint16_t"
        self.layout = struct.Struct("=H")

    def pack(self, value: Any) -> bytes:
        return struct.pack("=e", _DOUBLE.lower(value))

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return struct.unpack("=e", self.layout.pack(word))[0]


class BrainHalf(Half):
    """bfloat16: the upper half of a float32."""

    kind = "V"

    def pack(self, value: Any) -> bytes:
        number = _DOUBLE.lower(value)
        (bits,) = struct.unpack("=I", struct.pack("=f", number))
        nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
        return self.layout.pack(0x7FC0 if number != number else nearest_even)

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return struct.unpack("=f", struct.pack("=I", word << 16))[0]


_DOUBLE = Float("double")


class ComplexElement(Number):
    """A complex number in a buffer or a Ref. By value, one travels as a message."""

    expected = "complex"
    kind = "c"

    def __init__(self, part: str) -> None:
        self.ctype = f"{part} _Complex"
        self.layout = struct.Struct(f"=2{part[0]}")

    def rank(self, value: Any) -> int | None:
        return EXACT if hasattr(value, "__complex__") else _DOUBLE.rank(value)

    def lower(self, value: Any) -> Any:
        if self.rank(value) is None:
            raise self.refuse(value)
        return complex(value)


class Integer128(Codec):
    expected = "int"

    def __init__(self, *, signed: bool) -> None:
        self.signed = signed

    def rank(self, value: Any) -> int | None:
        return PROMOTED - 1 if hasattr(value, "__index__") else None

    def write(self, out: Writer, value: Any) -> None:
        out.parts.append(index(value).to_bytes(16, sys.byteorder, signed=self.signed))

    def read(self, source: Reader, lenders: Lenders) -> Any:
        return int.from_bytes(source.take(16), sys.byteorder, signed=self.signed)


class Character(Integer):
    """`char` and the wide characters: a one-character string, or an int."""

    expected = "a one-character str"

    def rank(self, value: Any) -> int | None:
        try:
            self.lower(value)
        except (TypeError, ValueError, OverflowError):
            return None
        return PROMOTED if isinstance(value, (str, bytes)) else CONVERTED - 1

    def lower(self, value: Any) -> Any:
        if isinstance(value, (str, bytes)):
            if len(value) != 1:
                raise TypeError(f"expected one character, got {len(value)}")
            if isinstance(value, str) and self.bits == 8:
                value = value.encode("utf-8", "surrogateescape")
                if len(value) != 1:
                    raise OverflowError("this character takes more than one char in UTF-8")
            value = ord(value)
        # Whether char is signed depends on the processor, so take both ranges.
        return super().lower(value + 256 if self.bits == 8 and -128 <= index(value) < 0 else value)

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return bytes([word]).decode("utf-8", "surrogateescape") if self.bits == 8 else chr(word)

    def parameter_form(self) -> ParameterForm:
        return ParameterForm(Takes.CHARACTER)

    def result_form(self) -> ResultForm:
        return ResultForm(Gives.CHARACTER)


class IntEnum(enum.IntEnum):
    """Like a C enum, has room for values that it does not list."""

    @classmethod
    def _missing_(cls, value: object) -> Any:
        if not isinstance(value, int):
            return None
        member = int.__new__(cls, value)
        member._name_, member._value_ = str(value), value
        return member

    def __reduce_ex__(self, _protocol: object) -> Any:
        # Some Pythons go by name, which an unlisted value lacks.
        return type(self), (int(self),)


class Enum(Integer):
    def __init__(self, members: type[enum.IntEnum], ctype: str, bits: int | None = None) -> None:
        super().__init__(ctype, bits)
        self.members = members
        self.expected = members.__name__

    def rank(self, value: Any) -> int | None:
        if isinstance(value, enum.Enum):
            return EXACT if isinstance(value, self.members) else None
        return None if super().rank(value) is None else CONVERTED + PROMOTED

    def lower(self, value: Any) -> Any:
        if isinstance(value, enum.Enum) and not isinstance(value, self.members):
            raise self.refuse(value)
        return super().lower(value)

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        # IntFlag would fold a negative value into the bits that it knows.
        if word < 0 and issubclass(self.members, enum.Flag):
            return word
        return self.members(word)

    def parameter_form(self) -> ParameterForm:
        return ParameterForm(Takes.ENUM, low=self.low, high=self.high, members=self.members)

    def result_form(self) -> ResultForm:
        # Private to `enum`, but it also has the combinations of flags. Without it, `lift` is asked.
        return ResultForm(Gives.ENUM, members=getattr(self.members, "_value2member_map_", {}))

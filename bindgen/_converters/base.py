"""What a converter is, and what it may ask of the package being planned."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from .._model.declarations import Record, Trait
from .._model.types import Pointer, Signature, Type
from .._preset.schema import View

# Stands for the value in a converter's C expressions.
VALUE = "\N{SECTION SIGN}"
ADDRESS = "uintptr_t"
ARENA = "bindgen_arena"


class UnsupportedError(Exception):
    """Why a declaration has no binding. If `harmless`, there was nothing to bind."""

    def __init__(self, reason: str, *, harmless: bool = False) -> None:
        super().__init__(reason)
        self.harmless = harmless


@dataclass(frozen=True)
class Use:
    """Which way a value travels, and what the rules say about it."""

    to_native: bool
    nonnull: bool = False
    as_bytes: bool = False
    owned: bool = False
    free: str | None = None
    # A callback that is needed only while its word is kept.
    bounded: bool = False
    bits: int | None = None
    # Native code keeps the original, so nothing may be moved out of it.
    stays: bool = False
    field: bool = False
    # It is inside a container or a callback's signature, so it cannot be a Ref or a temporary.
    nested: bool = False

    def inner(self) -> Use:
        return replace(self, nested=True, nonnull=False, bits=None)


PASSED = Use(to_native=True)
RETURNED = Use(to_native=False)


@dataclass(frozen=True)
class Converter:
    """How one type crosses the boundary in one direction."""

    annotation: str
    # The name of its run-time codec, and the C++ codec that does the same within a message.
    codec: str
    wire: str
    # The C type of its word, and the conversion between that and the real type.
    word: str
    native: str
    # The word is the native value itself, so a libffi closure can take it.
    direct: bool = False
    # A cheaper equivalent of the codec's `lower` or `lift`, with `{}` for the value.
    shortcut: str | None = None
    # The value holds addresses: an argument's must be kept alive, and a result's are lent.
    refers: bool = False
    # `native` for an argument that must outlive the call, if that differs. It uses the arena.
    lasting: str | None = None
    # The codec's `settle` runs after the call, its `coerce` before.
    settles: bool = False
    coerces: bool = False
    # The word of a result must be lifted, or it leaks.
    owns: bool = False
    # Python sees one wrapper of a native object.
    wraps: bool = False
    # Set if a fast entry can convert such an argument. The codecs of text and buffers have `lend`.
    simple: Literal["text", "buffer", "other"] | None = None

    def convert(self, expression: str) -> str:
        return self.native.replace(VALUE, expression)


@dataclass(frozen=True)
class BoundRecord:
    record: Record
    python: str
    # The name of its run-time `Class`.
    runtime: str
    has_implicit: bool

    def has(self, trait: Trait) -> bool:
        return trait in self.record.traits


class Catalogue(Protocol):
    cpp: bool

    def convert(self, type_: Type, use: Use) -> Converter: ...

    def codec(self, type_: Type, expression: str) -> str:
        """Defines a run-time codec once, and gives its name."""

    def record(self, key: str) -> BoundRecord: ...

    def mapping(self, key: str) -> str | View | None:
        """What an `as` rule says of a record."""

    def enum(self, key: str) -> str | None: ...

    def can_be_supplied(self, key: str) -> bool: ...

    def view_codec(self, type_: Type, view: View) -> str: ...

    def releaser(self, pointer: Pointer, function: str | None) -> str | None:
        """The shim that frees what `pointer` points at; None to use the class's destructor."""

    def caller(self, callable_: Type, signature: Signature) -> str:
        """The name of a wrapper that calls a native function value, given its address."""

    def adapter(self, signature: Signature, result: Converter, parameters: list[Converter]) -> str:
        """The shim that puts a closure behind a function with exactly this signature."""


def call(constructor: str, *arguments: object, **options: object) -> str:
    """Python text that makes a run-time codec. Options that are None are left out."""
    listed = [*map(str, arguments), *(f"{k}={v}" for k, v in options.items() if v is not None)]
    return f"_rt.{constructor}({', '.join(listed)})"


def flag(value: bool, default: bool = False) -> bool | None:
    return None if value == default else value


def optional(annotation: str, nullable: bool = True) -> str:
    return f"{annotation} | None" if nullable and not annotation.endswith("None") else annotation


def slug(text: object) -> str:
    """An identifier that recalls a type or a name."""
    plain = re.sub(r"\b(std|struct|class|union|enum)\b", "", str(text))
    plain = plain.replace("*", " ptr ").replace("&", " ref ").replace("-", " minus ")
    return "_".join(re.findall(r"[A-Za-z0-9_]+", plain))


def packed(
    catalogue: Catalogue,
    type_: Type,
    use: Use,
    *,
    annotation: str,
    codec: str,
    wire: str,
    refers: bool = False,
) -> Converter:
    """A converter for a type that travels as a message."""
    native = f"bindgen::{'unpack' if use.to_native else 'pack'}<{wire}>({VALUE})"
    return Converter(
        annotation,
        catalogue.codec(type_, codec),
        wire,
        "const char*" if use.to_native else "char*",
        native,
        refers=refers,
        owns=not use.to_native,
    )


def addressed(
    catalogue: Catalogue, pointer: Type, use: Use, *, annotation: str, codec: str
) -> Converter:
    """A converter for a pointer that travels as an integer."""
    plain = pointer.plain()
    return Converter(
        annotation,
        catalogue.codec(plain, codec),
        f"bindgen::Pointer<{plain}>",
        ADDRESS,
        f"({plain}){VALUE}" if use.to_native else f"({ADDRESS})({VALUE})",
        direct=True,
        refers=True,
    )


def referenced(
    catalogue: Catalogue, target: Type, use: Use, *, annotation: str, codec: str
) -> Converter:
    """A converter for a reference that travels as the address of its target."""
    address = f"({ADDRESS})&({VALUE})"
    if catalogue.cpp:
        address = (
            f"({ADDRESS})__builtin_addressof({VALUE})"
            if use.field
            else f"bindgen::address({VALUE})"
        )
    return Converter(
        annotation,
        catalogue.codec(target, codec),
        f"bindgen::Reference<{target}>",
        ADDRESS,
        f"(*({Pointer(target)}){VALUE})" if use.to_native else address,
        direct=True,
        refers=True,
    )

"""Numbers, characters, enums, and classes that a preset maps to a number."""

from __future__ import annotations

from dataclasses import replace

from .._model.types import EnumType, RecordType, Scalar, Standard, Type, Void
from .base import VALUE, Catalogue, Converter, Use, call, packed

_MAPPED = {
    "float16": ("uint16_t", "_rt.Half()"),
    "bfloat16": ("uint16_t", "_rt.BrainHalf()"),
    "float32": ("float", "_rt.Float('float')"),
    "float64": ("double", "_rt.Float('double')"),
}


def is_number(type_: Type, catalogue: Catalogue) -> bool:
    if isinstance(type_, RecordType):
        return isinstance(catalogue.mapping(type_.key), str)
    return isinstance(type_, Scalar | EnumType) and getattr(type_, "kind", "") != "complex"


def convert_number(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    plain = type_.plain()
    if isinstance(plain, Void):
        return Converter("None", "None", "void", "void", VALUE, direct=True)
    if isinstance(plain, Scalar) and plain.kind == "float" and plain.size == 2:
        return _mapped(plain, "float16", use, catalogue)
    if isinstance(plain, Scalar) and (plain.kind == "complex" or "int128" in plain.builtin):
        return _wider_than_a_word(plain, use, catalogue)
    if isinstance(plain, Scalar):
        return _scalar(plain, use, catalogue)
    if isinstance(plain, EnumType):
        return _enum(plain, use, catalogue)
    if isinstance(plain, RecordType) and isinstance(number := catalogue.mapping(plain.key), str):
        return _mapped(plain, number, use, catalogue)
    return None


def _integer_word(scalar: Scalar) -> str:
    """cffi would treat the character types as text."""
    if scalar.kind in ("char", "bool"):
        return f"uint{8 * scalar.size}_t"
    return scalar.name


def _scalar(scalar: Scalar, use: Use, catalogue: Catalogue) -> Converter:
    word = _integer_word(scalar)
    # cffi checks an integer's range, and converts a double, exactly as the codec would.
    shortcut: str | None = "{}"
    if scalar.kind == "float":
        word = "float" if scalar.size == 4 else "double"
        annotation, codec = "float", call("Float", repr(word))
        shortcut = None if use.to_native and word == "float" else shortcut
    elif scalar.kind == "bool":
        word, annotation, codec = "BINDGEN_BOOL", "bool", call("Bool")
        shortcut = None if use.to_native else shortcut
    elif scalar.kind == "char":
        annotation = "str | int" if use.to_native else "str"
        codec, shortcut = call("Character", repr(word)), None
    else:
        annotation, codec = "int", call("Integer", repr(word), bits=use.bits)
        if use.to_native:
            shortcut = None if use.bits else "_index({})"
    native = VALUE if word == scalar.name else f"({scalar if use.to_native else word})({VALUE})"
    if use.to_native and catalogue.cpp:
        # A prvalue, so that an overload for a reference is not chosen instead.
        native = f"({scalar}){VALUE}"
    return Converter(
        annotation,
        catalogue.codec(scalar, codec),
        f"bindgen::Number<{scalar}, {word}>",
        word,
        native,
        direct=scalar.size <= 8,
        shortcut=shortcut,
        simple="other",
    )


def complex_part(type_: Type) -> str | None:
    """The type of each half of a C or C++ complex number, if Python's buffers have it."""
    if isinstance(type_, Standard) and type_.template == "complex":
        part = str(type_.arguments[0])
    else:
        part = getattr(type_, "builtin", "").partition("_Complex ")[2]
    return part if part in ("float", "double") else None


def _wider_than_a_word(scalar: Scalar, use: Use, catalogue: Catalogue) -> Converter | None:
    if part := complex_part(scalar):
        annotation, codec = "complex", call("Complex", call("Float", repr(part)))
    elif scalar.kind != "complex":
        annotation, codec = "int", call("Integer128", signed=scalar.kind == "signed")
    else:
        return None
    wire = f"bindgen::Bits<{scalar}>"
    converter = packed(catalogue, scalar, use, annotation=annotation, codec=codec, wire=wire)
    return replace(converter, native=f"BINDGEN_{'UN' * use.to_native}PACK({scalar}, {VALUE})")


def _enum(enum: EnumType, use: Use, catalogue: Catalogue) -> Converter:
    word = _integer_word(enum.underlying)
    if enum.underlying.kind == "char" and enum.underlying.size == 1:
        word = "int8_t"
    bits = 1 if enum.underlying.kind == "bool" else use.bits
    python = catalogue.enum(enum.key)
    codec = (
        call("Enum", python, repr(word), bits=bits)
        if python
        else call("Integer", repr(word), bits=bits)
    )
    native = f"({word})({VALUE})"
    if use.to_native:
        # An enum with no name cannot be spelled, so let the assignment find its type.
        unnamed = f"bindgen::AnyEnum<{word}>{{{VALUE}}}" if catalogue.cpp else VALUE
        native = f"({enum}){VALUE}" if enum.key else unnamed
    return Converter(
        (f"{python} | int" if use.to_native else python) if python else "int",
        catalogue.codec(enum if enum.key else enum.underlying, codec),
        f"bindgen::Number<{enum}, {word}>",
        word,
        native,
        direct=True,
        simple="other",
    )


def _mapped(record: Type, number: str, use: Use, catalogue: Catalogue) -> Converter:
    word, codec = _MAPPED.get(number) or (f"{number}_t", call("Integer", repr(f"{number}_t")))
    source, target = (word, str(record)) if use.to_native else (str(record), word)
    if catalogue.cpp:
        native = f"bindgen::same_bits<{target}, {source}>({VALUE})"
    else:
        native = f"((union {{ {source} from; {target} to; }}){{.from = {VALUE}}}).to"
    annotation = "float" if number in _MAPPED else "int"
    name, wire = catalogue.codec(record, codec), f"bindgen::Bits<{record}>"
    is_half = number in ("float16", "bfloat16")
    return Converter(annotation, name, wire, word, native, simple=None if is_half else "other")

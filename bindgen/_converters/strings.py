"""C strings, standard strings, paths, and classes that a preset maps to a view."""

from __future__ import annotations

from dataclasses import replace

from .._model.types import Pointer, RecordType, Scalar, Standard, Type
from .._preset.schema import View
from .base import VALUE, Catalogue, Converter, Use, addressed, call, flag, optional, packed


def is_char(type_: Type | int) -> bool:
    return isinstance(type_, Scalar) and type_.builtin == "char"


def _annotation(use: Use, as_bytes: bool) -> str:
    return "str | bytes" if use.to_native else "bytes" if as_bytes else "str"


def convert_text(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    if isinstance(type_, Pointer):
        return _c_string(type_, use, catalogue)
    plain = type_.plain()
    if isinstance(plain, RecordType) and isinstance(view := catalogue.mapping(plain.key), View):
        as_bytes = use.as_bytes or view.type == "bytes"
        return _string(plain, use, catalogue, catalogue.view_codec(plain, view), as_bytes, True)
    if not isinstance(plain, Standard):
        return None
    if plain.template == "filesystem::path":
        annotation = "str | bytes | _os.PathLike[str]" if use.to_native else "_pathlib.Path"
        wire = f"bindgen::Path<{plain}>"
        return packed(
            catalogue, plain, use, annotation=annotation, codec=call("FilePath"), wire=wire
        )
    if plain.template not in ("basic_string", "basic_string_view"):
        return None
    is_view, unit = plain.template == "basic_string_view", plain.arguments[0]
    if is_char(unit):
        return _string(plain, use, catalogue, f"bindgen::Text<{plain}>", use.as_bytes, is_view)
    if isinstance(unit, Scalar) and unit.size > 1 and not (is_view and use.to_native):
        codec = call("WideString", repr(f"utf-{8 * unit.size}-le"))
        wire = f"bindgen::WideText<{plain}>"
        return packed(catalogue, plain, use, annotation="str", codec=codec, wire=wire)
    return None


def _string(
    type_: Type, use: Use, catalogue: Catalogue, wire: str, as_bytes: bool, is_view: bool
) -> Converter:
    converter = packed(
        catalogue,
        type_,
        use,
        annotation=_annotation(use, as_bytes),
        codec=call("String", as_bytes=flag(as_bytes and not use.to_native)),
        wire=wire,
        refers=is_view and use.to_native,
    )
    return replace(converter, simple="text")


def _c_string(pointer: Pointer, use: Use, catalogue: Catalogue) -> Converter | None:
    target = pointer.target
    if is_char(target) and not target.const and use.to_native and use.field:
        annotation = "str | _rt.Array | None"
        return addressed(catalogue, pointer, use, annotation=annotation, codec=call("CharBuffer"))
    if (
        isinstance(target, Scalar)
        and target.name == "wchar_t"
        and (target.const or not use.to_native)
    ):
        codec = call("WideCString", nullable=flag(not use.nonnull, True))
        annotation = optional("str", not use.nonnull)
        wide = addressed(catalogue, pointer, use, annotation=annotation, codec=codec)
        return replace(wide, refers=use.to_native)
    bytes_result = use.as_bytes and not use.to_native and getattr(target, "size", 0) == 1
    # Native code may write through a `char *` argument, so that is a buffer.
    if not (is_char(target) and (target.const or not use.to_native)) and not bytes_result:
        return None
    codec = call("CString", as_bytes=flag(bytes_result), nullable=flag(not use.nonnull, True))
    annotation = optional(_annotation(use, bytes_result), not use.nonnull)
    if use.owned and not use.to_native:
        codec = call("Freed", codec, catalogue.releaser(pointer, use.free or "free"))
    converter = addressed(catalogue, pointer, use, annotation=annotation, codec=codec)
    if use.to_native:
        return replace(converter, word="const char*", simple="text")
    if use.nested:
        return replace(converter, word="char*", native=f"(char*)({VALUE})", refers=False)
    # Copied at once: the text may be in a temporary that is gone when the shim returns.
    if catalogue.cpp and not use.owned and not use.field:
        codec = call("Optional", call("String", as_bytes=flag(bytes_result)))
        return packed(
            catalogue, pointer, use, annotation=annotation, codec=codec, wire="bindgen::CText"
        )
    return replace(
        converter, word="char*", native=f"(char*)({VALUE})", refers=False, owns=use.owned
    )

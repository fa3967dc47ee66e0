"""Loads libclang, and adds the calls that its Python package leaves out."""

from __future__ import annotations

import ctypes
import inspect
from collections.abc import Iterator
from functools import cache
from typing import Any

from clang import cindex
from clang.cindex import Cursor, CursorKind, SourceRange, Type, TypeKind

from .._diagnostics import error

_EVALUATED_INTEGER, _EVALUATED_FLOAT = 1, 2
_VISIT_CHILDREN_TOO = 2
_HANDLE = ctypes.c_void_p
_REINSTALL = (
    "pip uninstall clang libclang libclang-ng, then pip install 'libclang-ng>=22.1.4.2,<23'"
)


@cache
def load() -> Any:
    if not hasattr(cindex.Config, "resource_dir") or not hasattr(Type, "get_methods"):
        raise error("the installed `clang` package is not libclang-ng 22", hint=_REINSTALL)
    try:
        library = ctypes.CDLL(cindex.conf.lib._name)
    except cindex.LibclangError:
        hint = f"check LIBCLANG_LIBRARY_FILE, or {_REINSTALL}"
        raise error(f"cannot load libclang from {cindex.conf.get_filename()}", hint=hint) from None
    for name, result, arguments in (
        ("getCString", ctypes.c_char_p, [cindex._CXString]),
        ("Cursor_Evaluate", _HANDLE, [Cursor]),
        ("EvalResult_getKind", ctypes.c_int, [_HANDLE]),
        ("EvalResult_isUnsignedInt", ctypes.c_uint, [_HANDLE]),
        ("EvalResult_getAsUnsigned", ctypes.c_ulonglong, [_HANDLE]),
        ("EvalResult_getAsLongLong", ctypes.c_longlong, [_HANDLE]),
        ("EvalResult_getAsDouble", ctypes.c_double, [_HANDLE]),
        ("EvalResult_dispose", None, [_HANDLE]),
        ("Cursor_isInlineNamespace", ctypes.c_uint, [Cursor]),
        ("Cursor_isFunctionInlined", ctypes.c_uint, [Cursor]),
        ("isInvalidDeclaration", ctypes.c_uint, [Cursor]),
        ("Cursor_getVarDeclInitializer", Cursor, [Cursor]),
        ("Cursor_getCommentRange", SourceRange, [Cursor]),
        ("getFileContents", _HANDLE, [cindex.TranslationUnit, cindex.File, _HANDLE]),
        ("getNumOverloadedDecls", ctypes.c_uint, [Cursor]),
        ("getOverloadedDecl", Cursor, [Cursor, ctypes.c_uint]),
        ("getTemplateCursorKind", ctypes.c_int, [Cursor]),
        ("getUnqualifiedType", Type, [Type]),
        ("Type_getValueType", Type, [Type]),
    ):
        function = getattr(library, f"clang_{name}")
        function.restype, function.argtypes = result, arguments

    # cindex would add its own C++ library to the compiler's search path.
    cindex.Config.libcxx_dir = None

    # cindex decodes strictly, so one Latin-1 comment would end the run.
    def decode(text: Any) -> str:
        return bytes(library.clang_getCString(text) or b"").decode("utf-8", "surrogateescape")

    cindex._CXString.from_result = staticmethod(decode)
    _shorten_hot_paths()
    return library


def _shorten_hot_paths() -> None:
    """cindex spends half of its time in checking for null cursors and in looking kinds up."""
    null = cindex.conf.null_cursor._kind_id
    Cursor.is_null = lambda cursor: cursor._kind_id == null
    for name, member in list(vars(Cursor).items()):
        guard: Any = member.fget if isinstance(member, property) else member
        if getattr(guard, "__qualname__", "").startswith("cursor_null_guard"):
            # Null cursors are None by the time that they get here.
            plain = inspect.getclosurevars(guard).nonlocals["func"]
            setattr(Cursor, name, plain if guard is member else property(plain))
    cursor_kind, type_kind = cache(CursorKind.from_id), cache(TypeKind.from_id)
    Cursor.kind = property(lambda cursor: cursor_kind(cursor._kind_id))
    Type.kind = property(lambda type_: type_kind(type_._kind_id))
    CursorKind.is_declaration = cache(CursorKind.is_declaration)


def is_wide(cursor: Cursor) -> bool:
    """Whether `cursor` is a 128-bit integer, of which libclang evaluates only the low half."""
    type_ = cursor.type.get_canonical()
    if type_.kind == TypeKind.ENUM:
        type_ = type_.get_declaration().enum_type.get_canonical()
    return type_.kind in (TypeKind.INT128, TypeKind.UINT128)


def is_inlined(function: Cursor) -> bool:
    return bool(load().clang_Cursor_isFunctionInlined(function))


def is_invalid(declaration: Cursor) -> bool:
    """Whether it has an error, in which case libclang has made its type up."""
    return bool(load().clang_isInvalidDeclaration(declaration))


def evaluate(cursor: Cursor) -> int | float | None:
    """The value of a constant expression, or of a variable's initialiser."""
    library = load()
    result = None if is_wide(cursor) else library.clang_Cursor_Evaluate(cursor)
    if not result:
        return None
    try:
        kind = library.clang_EvalResult_getKind(result)
        if kind == _EVALUATED_FLOAT:
            return float(library.clang_EvalResult_getAsDouble(result))
        if kind != _EVALUATED_INTEGER:
            return None
        if library.clang_EvalResult_isUnsignedInt(result):
            return int(library.clang_EvalResult_getAsUnsigned(result))
        return int(library.clang_EvalResult_getAsLongLong(result))
    finally:
        library.clang_EvalResult_dispose(result)


def is_transparent(namespace: Cursor) -> bool:
    return not namespace.spelling or bool(load().clang_Cursor_isInlineNamespace(namespace))


def walk(root: Cursor) -> list[Cursor]:
    """`root` and all below it. cindex's own walk recurses, and loses what is too deep for that."""
    found = [root]

    def visit(child: Cursor, _parent: Cursor, _data: None) -> int:
        child._tu = root.translation_unit
        found.append(child)
        return _VISIT_CHILDREN_TOO

    cindex.conf.lib.clang_visitChildren(root, cindex.cursor_visit_callback(visit), None)
    return found


def identity(type_: Type) -> int:
    """A number that equal canonical types of one parse share, found without spelling them."""
    return int(type_.get_canonical().data[0] or 0)


def printed(
    subject: Cursor | Type,
    *,
    terse: bool = False,
    initialisers: bool = True,
    qualified: bool = False,
) -> str:
    """A type or a declaration as C++, without the path that clang gives an unnamed type."""
    policies = vars(subject.translation_unit).setdefault("policies", {})
    if (policy := policies.get((terse, initialisers, qualified))) is None:
        policy = cindex.PrintingPolicy.create(subject.translation_unit.cursor)
        policy.set_property(cindex.PrintingPolicyProperty.AnonymousTagLocations, False)
        policy.set_property(cindex.PrintingPolicyProperty.TerseOutput, terse)
        policy.set_property(cindex.PrintingPolicyProperty.SuppressInitializers, not initialisers)
        policy.set_property(cindex.PrintingPolicyProperty.FullyQualifiedName, qualified)
        policies[terse, initialisers, qualified] = policy
    return str(subject.pretty_printed(policy))


def file_contents(unit: cindex.TranslationUnit, file: cindex.File) -> bytes:
    """As it was parsed, which may not be as it is on disk."""
    size = ctypes.c_size_t()
    start = load().clang_getFileContents(unit, file, ctypes.byref(size))
    return ctypes.string_at(start, size.value) if start else b""


def initialiser(variable: Cursor) -> Cursor | None:
    return Cursor.from_result(load().clang_Cursor_getVarDeclInitializer(variable), variable)


def comment_extent(cursor: Cursor) -> SourceRange:
    return load().clang_Cursor_getCommentRange(cursor)


def template_kind(template: Cursor) -> CursorKind:
    return CursorKind.from_id(load().clang_getTemplateCursorKind(template))


def unqualified(type_: Type) -> Type:
    if type_.kind == TypeKind.INVALID:
        return type_  # libclang crashes on an invalid type.
    return Type.from_result(load().clang_getUnqualifiedType(type_), type_)


def atomic_value(type_: Type) -> Type:
    return Type.from_result(load().clang_Type_getValueType(type_), type_)


def used_declarations(using: Cursor) -> Iterator[Cursor]:
    """What a using-declaration brings in."""
    library, overloads = load(), using.referenced
    for index in range(library.clang_getNumOverloadedDecls(overloads) if overloads else 0):
        if used := Cursor.from_result(library.clang_getOverloadedDecl(overloads, index), using):
            yield used

"""What a short inline body plainly does with pointers. Anything less than plain tells nothing."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from clang.cindex import Cursor, CursorKind, StorageClass, TypeKind

from .._model.declarations import Body, Fate
from . import libclang
from .written import text_of

_ALLOCATORS = {"malloc", "calloc", "realloc", "aligned_alloc", "strdup", "strndup", "wcsdup"}
# These give back their first argument, and like the rest they keep none.
_COPIERS = {"memcpy", "memmove", "memset", "strcpy", "strncpy", "strcat", "strncat"}
_KEEP_NOTHING = _COPIERS | {"sprintf", "snprintf", "vsnprintf", "printf", "fprintf", "fread"}
_TRANSPARENT = (
    CursorKind.UNEXPOSED_EXPR,
    CursorKind.PAREN_EXPR,
    CursorKind.CSTYLE_CAST_EXPR,
    CursorKind.CXX_STATIC_CAST_EXPR,
    CursorKind.CXX_REINTERPRET_CAST_EXPR,
    CursorKind.CXX_CONST_CAST_EXPR,
)
_NULLS = (
    CursorKind.INTEGER_LITERAL,
    CursorKind.CXX_NULL_PTR_LITERAL_EXPR,
    CursorKind.GNU_NULL_EXPR,
)
_TESTS = (
    CursorKind.IF_STMT,
    CursorKind.WHILE_STMT,
    CursorKind.FOR_STMT,
    CursorKind.CXX_UNARY_EXPR,
    CursorKind.COMPOUND_STMT,
)
_COMPARISONS = {"==", "!=", "<", ">", "<=", ">=", "&&", "||"}
_ARRAYS = (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY)
_MOVES = re.compile(r"^(?:\+\+|--)\w+$|^\w+(?:\+\+|--)$")
_MAX_CHARACTERS = 2000
_MAX_CALL_DEPTH = 3
_MAX_NESTING = 60


def _is_pointer(cursor: Cursor) -> bool:
    return bool(cursor.type.get_canonical().kind == TypeKind.POINTER)


def _c_function(call: Cursor) -> str:
    """The name of what it calls, if that may be one of the C library's functions."""
    callee = call.referenced
    if callee is None or callee.kind != CursorKind.FUNCTION_DECL or callee.get_definition():
        return ""
    is_global = callee.semantic_parent.kind != CursorKind.NAMESPACE
    return str(callee.spelling).removeprefix("__builtin_") if is_global else ""


def _bare(expression: Cursor) -> Cursor:
    while True:
        inner = list(expression.get_children())[-1:] if expression.kind in _TRANSPARENT else []
        if expression.kind == CursorKind.CALL_EXPR and _c_function(expression) in _COPIERS:
            inner = list(expression.get_arguments())[:1]
        if not inner:
            return expression
        expression = inner[0]


class _Reader:
    def __init__(self, definition: Cursor, depth: int) -> None:
        self._depth = depth
        # For each variable that is mentioned, the way down to each mention.
        self._uses: dict[Cursor, list[tuple[Cursor, ...]]] = defaultdict(list)
        self._returns: list[tuple[Cursor, ...]] = []
        children = list(definition.get_children())
        self._is_plain = any(each.kind == CursorKind.COMPOUND_STMT for each in children)
        self._called: set[str] = set()
        for each in children:
            if each.kind == CursorKind.COMPOUND_STMT:
                self._visit((each,))
            elif each.kind.is_expression() or each.kind == CursorKind.CXX_TRY_STMT:
                self._is_plain = False

    def _visit(self, path: tuple[Cursor, ...]) -> None:
        node = path[-1]
        if node.kind == CursorKind.LAMBDA_EXPR or len(path) > _MAX_NESTING:
            self._is_plain = False
            return
        if node.kind == CursorKind.DECL_REF_EXPR and node.referenced:
            self._uses[node.referenced.canonical].append(path)
        elif node.kind in (CursorKind.RETURN_STMT, CursorKind.GOTO_STMT):
            self._returns.append(path)
        for child in node.get_children():
            self._visit((*path, child))

    def read(self, definition: Cursor) -> Body:
        if not self._is_plain:
            return Body()
        fates = tuple(self._fate(each) for each in definition.get_arguments())
        gives_pointer = definition.result_type.get_canonical().kind == TypeKind.POINTER
        given = (list(path[-1].get_children()) for path in self._returns if gives_pointer)
        kinds = {self._origin(each[0]) for each in given if each and each[0].kind.is_expression()}
        kinds.discard("null")
        shared = {
            each.spelling
            for each in self._uses
            if each.kind == CursorKind.VAR_DECL and each.semantic_parent != definition
        }
        return Body(kinds.pop() if len(kinds) == 1 else "", fates, frozenset(shared | self._called))

    def _origin(self, expression: Cursor, *, follows: bool = True) -> str:
        """What would release its value, if that is fresh, or else "null" or nothing."""
        node = _bare(expression)
        if node.kind in _NULLS:
            return "null"
        if node.kind == CursorKind.CONDITIONAL_OPERATOR:
            kinds = {self._origin(each, follows=follows) for each in list(node.get_children())[1:]}
            return _only(kinds)
        if node.kind == CursorKind.CXX_NEW_EXPR:
            return _of_new(node)
        if node.kind == CursorKind.CALL_EXPR:
            if _c_function(node) in _ALLOCATORS:
                return "free"
            body = self._callee(node)
            self._called |= body.variables
            return body.fresh
        is_variable = node.kind == CursorKind.DECL_REF_EXPR and follows
        return self._of_local(node.referenced) if is_variable else ""

    def _callee(self, call: Cursor) -> Body:
        callee = call.referenced
        is_known = callee is not None and callee.kind == CursorKind.FUNCTION_DECL
        return read_body(callee, self._depth + 1) if is_known else Body()

    def _of_local(self, variable: Cursor) -> str:
        if variable.kind != CursorKind.VAR_DECL or not _is_pointer(variable):
            return ""
        is_local = variable.semantic_parent.kind not in (
            CursorKind.TRANSLATION_UNIT,
            CursorKind.NAMESPACE,
        )
        if not is_local or variable.storage_class not in (StorageClass.NONE, StorageClass.REGISTER):
            return ""
        if variable.semantic_parent.kind == CursorKind.LINKAGE_SPEC or variable.tls_kind.value:
            return ""
        values = [first] if (first := libclang.initialiser(variable)) else []
        for path in self._uses[variable.canonical]:
            if assigned := _assigned(path):
                values.append(assigned)
            elif self._use(path) not in ("reads", "frees", "returns"):
                return ""
        return _only({self._origin(each, follows=False) for each in values})

    def _fate(self, parameter: Cursor) -> Fate:
        if not _is_pointer(parameter):
            is_reference = parameter.type.get_canonical().kind == TypeKind.LVALUEREFERENCE
            return "unknown" if is_reference else "reads"
        uses = [(self._use(path), path) for path in self._uses.get(parameter.canonical, ())]
        freeing = [path for use, path in uses if use == "frees"]
        if any(use not in ("reads", "frees", "returns") for use, _ in uses):
            return "unknown"
        if not freeing:
            return "returns" if any(use == "returns" for use, _ in uses) else "reads"
        start = freeing[0][-1].extent.start.offset
        early = (path for path in self._returns if path[-1].extent.end.offset < start)
        is_sure = all(_only_tests(path, parameter) for path in (*freeing, *early))
        return "frees" if is_sure and not freeing[1:] else "unknown"

    def _is_cursor(self, variable: Cursor) -> bool:
        """Whether a local that starts at a pointer only moves along it, to read and write."""
        is_local = variable.storage_class == StorageClass.NONE and _is_pointer(variable)
        uses = self._uses.get(variable.canonical, ())
        return is_local and all(self._use(each, may_move=True) == "reads" for each in uses)

    def _use(self, path: tuple[Cursor, ...], *, may_move: bool = False) -> str:
        """Follows a pointer, and any into the same object, up from its mention."""
        is_whole = True
        for node, parent, outer in _upwards(path):
            kind = parent.kind
            if kind in _TRANSPARENT:
                if parent.type.get_canonical().kind in (TypeKind.VOID, TypeKind.BOOL):
                    return "reads"
            elif kind == CursorKind.CONDITIONAL_OPERATOR:
                if next(parent.get_children()) == node:
                    return "reads"
            elif kind == CursorKind.VAR_DECL:
                return "reads" * (not may_move and self._is_cursor(parent))
            elif may_move and kind == CursorKind.UNARY_OPERATOR and _MOVES.search(text_of(parent)):
                is_whole = False
            elif _looks_inside(parent):
                if not _gives_address(parent, outer):
                    return "reads"
                is_whole = False
            elif kind == CursorKind.BINARY_OPERATOR and parent.spelling in ("+", "-"):
                is_whole = False
            elif (
                kind == CursorKind.UNARY_OPERATOR
                and text_of(parent).startswith("&")
                and not is_whole
            ):
                continue
            else:
                use = self._final_use(node, parent, outer)
                return use if is_whole or use == "reads" else "returns" if use == "returns" else ""
        return ""

    def _final_use(self, node: Cursor, parent: Cursor, outer: Cursor | None) -> str:
        kind = parent.kind
        if kind in _TESTS or (
            kind == CursorKind.BINARY_OPERATOR and parent.spelling in _COMPARISONS
        ):
            return "reads"
        if kind == CursorKind.UNARY_OPERATOR:
            return "reads" * (not _is_pointer(parent))
        if kind in (CursorKind.RETURN_STMT, CursorKind.CXX_DELETE_EXPR):
            return "returns" if kind == CursorKind.RETURN_STMT else "frees"
        arguments = list(parent.get_arguments()) if kind == CursorKind.CALL_EXPR else []
        if node not in arguments:
            return ""
        name, place = _c_function(parent), arguments.index(node)
        if name in ("free", "realloc"):
            return "frees"
        if name in _KEEP_NOTHING or re.fullmatch(r"(str|mem)(n?len|n?cmp)", name):
            is_passed_on = name in _COPIERS and not place and outer is not None
            return (
                ""
                if is_passed_on and outer and outer.kind == CursorKind.BINARY_OPERATOR
                else "reads"
            )
        fate = "".join(self._callee(parent).fates[place : place + 1])
        return fate * (fate in ("reads", "frees"))


def _upwards(path: tuple[Cursor, ...]) -> Iterator[tuple[Cursor, Cursor, Cursor | None]]:
    for place in range(len(path) - 1, 0, -1):
        outer = (each for each in path[: place - 1][::-1] if each.kind not in _TRANSPARENT)
        yield path[place], path[place - 1], next(outer, None)


def _looks_inside(node: Cursor) -> bool:
    if node.kind == CursorKind.UNARY_OPERATOR:
        return text_of(node).startswith("*")
    return node.kind in (CursorKind.MEMBER_REF_EXPR, CursorKind.ARRAY_SUBSCRIPT_EXPR)


def _gives_address(part: Cursor, outer: Cursor | None) -> bool:
    """Whether a part of an object is used as a place, and not only read or written."""
    kind = part.type.get_canonical().kind
    if outer is None or kind in _ARRAYS:
        return True
    if outer.kind == CursorKind.UNARY_OPERATOR:
        return text_of(outer).startswith("&")
    # A reference may be bound to it.
    users = (CursorKind.MEMBER_REF_EXPR, CursorKind.CALL_EXPR, CursorKind.VAR_DECL)
    return bool(kind == TypeKind.RECORD and outer.kind in users)


def _only(kinds: set[str]) -> str:
    others = kinds - {"null"}
    return "null" if kinds and not others else others.pop() if len(others) == 1 else ""


def _of_new(node: Cursor) -> str:
    text = text_of(node).removeprefix("::")
    if not re.match(r"new(\s*\(\s*std::nothrow\s*\))?\s*[\w:]", text):
        return ""
    # An object that is given another may hand itself to that, as a widget does to its parent.
    is_copy = re.search(r"[({]\s*\*this\s*[)}]$", text) and any(
        each.kind == CursorKind.CALL_EXPR and each.referenced.is_copy_constructor()
        for each in node.get_children()
    )
    for each in () if is_copy else libclang.walk(node):
        if each.kind == CursorKind.CXX_THIS_EXPR:
            return ""
        if each.kind == CursorKind.DECL_REF_EXPR:
            declared = each.referenced.type.get_canonical().get_pointee()
            if declared.kind == TypeKind.RECORD and not declared.is_const_qualified():
                return ""
    return (
        "delete[]"
        if re.match(r"[^({]*\[", re.sub(r"\(\s*std::nothrow\s*\)", "", text))
        else "delete"
    )


def _assigned(path: tuple[Cursor, ...]) -> Cursor | None:
    """The value, if this mention is the left side of an assignment."""
    parent = path[-2]
    if parent.kind != CursorKind.BINARY_OPERATOR or parent.spelling != "=":
        return None
    left, right = parent.get_children()
    is_statement = path[-3].kind != CursorKind.BINARY_OPERATOR or path[-3].spelling != "="
    return right if left == path[-1] and is_statement else None


def _only_tests(path: tuple[Cursor, ...], parameter: Cursor) -> bool:
    """Whether only a test of the parameter for null decides if the path is taken."""
    for node in path[:-1]:
        if node.kind == CursorKind.IF_STMT:
            for each in libclang.walk(next(node.get_children())):
                is_other = each.kind == CursorKind.DECL_REF_EXPR and each.referenced != parameter
                if is_other or _looks_inside(each):
                    return False
        elif (
            node.kind.is_statement()
            and node.kind not in (CursorKind.COMPOUND_STMT, CursorKind.RETURN_STMT)
        ) or node.kind in (CursorKind.CONDITIONAL_OPERATOR, CursorKind.BINARY_OPERATOR):
            return False
    return True


# Only the first parse has the bodies, so what it showed is kept, by each function's USR.
_known: dict[tuple[str, int], Body] = {}


def read_body(function: Cursor, depth: int = 0) -> Body:
    key = function.get_usr(), depth
    if key not in _known:
        definition = function.get_definition()
        is_read = definition and depth <= _MAX_CALL_DEPTH and not definition.is_virtual_method()
        is_short = is_read and len(text_of(definition)) <= _MAX_CHARACTERS
        _known[key] = _Reader(definition, depth).read(definition) if is_short else Body()
    return _known[key]


def deletes_this(definition: Cursor) -> bool:
    return bool(re.search(r"\bdelete\s*\(?\s*this\b(?!\s*->)", text_of(definition)))

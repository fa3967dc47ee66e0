"""Which Python method a C++ operator becomes, and on which class."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..._converters.native import slug
from ..._model.declarations import Function, Record
from ..._model.frozen import frozen
from ..._model.types import (
    Pointer,
    RecordType,
    Reference,
    Scalar,
    Signature,
    Standard,
    Type,
    Unmapped,
    referent,
)

_ARITHMETIC = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "%": "mod",
    "&": "and", "|": "or", "^": "xor", "<<": "lshift", ">>": "rshift",
}  # fmt: skip
COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_UNARY = {
    "-": "__neg__", "+": "__pos__", "~": "__invert__", "!": "logical_not", "*": "dereference",
    "&": "address_of", "->": "arrow", "++": "increment", "--": "decrement",
}  # fmt: skip
_OTHER = {
    "=": "assign", "&&": "logical_and", "||": "logical_or", ",": "comma", "->*": "arrow_star",
    "++": "post_increment", "--": "post_decrement", "<=>": "compare",
}  # fmt: skip
_CONVERSIONS = {
    "bool": "__bool__",
    "signed": "__int__",
    "unsigned": "__int__",
    "float": "__float__",
}


@frozen()
class OperatorMethod:
    name: str
    owner: str | None
    # Which parameter of a free operator is `self`.
    receiver: int = 0
    # Python tries the other operand if this one gives NotImplemented.
    binary: bool = False
    in_place: bool = False
    # Its name as a function of a module, whose operands are never swapped.
    unreflected: str = ""


def symbol_of(function: Function) -> str | None:
    found = re.fullmatch(r"operator\s*(\W.*| \w.*)", function.name)
    return found[1].strip() if found else None


def _class_key(type_: Type) -> str | None:
    target = type_.target if isinstance(type_, Reference) else type_
    return target.key if isinstance(target, RecordType) else None


def _has_no_methods(key: str | None, records: Mapping[str, Record]) -> bool:
    """Whether Python sees such an operand as one of its own values."""
    return key is None or key.startswith("::std::") or records[key].conversion is not None


def prints_to_stream(function: Function) -> bool:
    first = function.parameters[0].type if function.parameters else None
    key = _class_key(first) if first and not function.owner else None
    return symbol_of(function) == "<<" and key == "::std::basic_ostream<char>"


def operator_method(function: Function, records: Mapping[str, Record]) -> OperatorMethod | None:
    symbol = symbol_of(function)
    if symbol is None:
        return None
    operands = [function.owner] * (function.role == "method")
    operands += [_class_key(parameter.type) for parameter in function.parameters]
    owner = function.owner or (operands[0] if operands else None)
    if prints_to_stream(function):
        return OperatorMethod("__str__", operands[1], receiver=1)
    if symbol in ("()", "[]"):
        return OperatorMethod("__call__" if symbol == "()" else "__getitem__", owner)
    if symbol[0].isalpha() or symbol[0] in ':_"':
        return OperatorMethod(_conversion(function.result, symbol), function.owner)
    if len(operands) == 1:
        return OperatorMethod(_UNARY.get(symbol, "unary"), owner)
    reflected = not function.owner and _has_no_methods(operands[0], records)
    if symbol in COMPARISONS:
        stem = COMPARISONS[symbol]
        name = _MIRRORED.get(stem, stem) if reflected else stem
    elif symbol in _ARITHMETIC:
        stem = _ARITHMETIC[symbol]
        name = "r" * reflected + stem
    elif symbol[:-1] in _ARITHMETIC and symbol.endswith("="):
        return OperatorMethod(f"__i{_ARITHMETIC[symbol[:-1]]}__", owner, binary=True, in_place=True)
    else:
        return OperatorMethod(_OTHER.get(symbol, "binary"), owner, binary=symbol == "<=>")
    owner = operands[reflected]
    return OperatorMethod(f"__{name}__", owner, int(reflected), binary=True, unreflected=stem)


def _conversion(result: Type, spelled: str) -> str:
    target = result.target if isinstance(result, Reference) else result
    if isinstance(target, Scalar) and target.kind in _CONVERSIONS:
        return _CONVERSIONS[target.kind]
    # Before C++11, a conversion to a pointer that is good for nothing else stood for bool.
    if isinstance(target, Unmapped) or isinstance(referent(target), Signature):
        return "__bool__"
    text = isinstance(target, Standard) and target.template.startswith("basic_string")
    if text or (isinstance(target, Pointer) and getattr(referent(target), "builtin", "") == "char"):
        return "__str__"
    return "to_" + slug(re.sub(r"\w*::", "", spelled))

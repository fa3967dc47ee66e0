"""Reads a function-like macro as a function, if its expansion shows what its parameters are.

A parameter gets its type from the best of its uses: as the argument of a function, before a
field's name, under a cast, or in arithmetic. Where several types fit, each makes an overload.
In C, braces give the one struct that they fit, and their parameters have its fields' types.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any, NamedTuple

from clang.cindex import CursorKind, TypeKind
from clang.cindex import Type as ClangType

from .._model.declarations import Function, Parameter
from .._model.types import (
    Pointer,
    RecordType,
    Reference,
    Scalar,
    Signature,
    Standard,
    Type,
    Unmapped,
    Void,
    is_nameable,
    referent,
)
from .braces import field_types
from .expansions import Call, Expanded, Use, argument, expand
from .functions import read_function
from .limits import MAX_MACRO_OVERLOADS
from .lookup import Lookup
from .macro_table import Macro
from .types import TypeReader
from .unit import PROBE, Unit

_INTEGER = Scalar("long long", "long long", "signed", 8)
_REAL = Scalar("double", "double", "float", 8)
_CALLABLE = (CursorKind.FUNCTION_DECL, CursorKind.CXX_METHOD)


class _Choices(NamedTuple):
    """What one parameter may be. None for `parameters` means any number."""

    parameters: list[Parameter] | None
    uses: list[Use]


class MacroFunctionReader:
    def __init__(self, unit: Unit, types: TypeReader, lookup: Lookup) -> None:
        self.unit, self.types, self.lookup = unit, types, lookup
        self.cpp = unit.source.language == "c++"

    def read(self, macro: Macro, identity: dict[str, Any]) -> list[Function]:
        places = range(len(macro.parameters or ()))
        listed = ", ".join(map(argument, places))
        expanded = expand(self.unit, f"{macro.name}({listed})")
        if not expanded or expanded.needs_its_caller:
            return []
        if expanded.is_initialiser:
            return [] if self.cpp else self._initialiser(macro, expanded, identity)
        if expanded.is_list:
            return []
        choices = [self._choices(expanded, place) for place in places]
        found = (self._typed(macro, expanded, each, choices, identity) for each in _lists(choices))
        return [function for function in found if function]

    def _initialiser(
        self, macro: Macro, expanded: Expanded, identity: dict[str, Any]
    ) -> list[Function]:
        items, tokens = expanded.items(1), expanded.tokens
        named = {tokens[each.start + 1] for each in items if tokens[each.start] == "."}
        lookup = self.lookup
        structs = lookup.structs_with(named) if named else lookup.structs_of_length(len(items))
        if len(structs) > MAX_MACRO_OVERLOADS or expanded.addressed_literals:
            return []
        found = [it for each in structs if (it := self._filling(macro, expanded, each, identity))]
        return found if len(found) == 1 else []

    def _filling(
        self, macro: Macro, expanded: Expanded, struct: ClangType, identity: dict[str, Any]
    ) -> Function | None:
        values = [
            ([word for n in item if (word := expanded.tokens[n]) not in ("(", ")")], type_)
            for item, type_ in field_types(expanded, struct)
        ]
        choices = []
        for place in range(len(macro.parameters or ())):
            name = argument(place)
            # As in `flags | LIST`, an argument may be only some of a field's bits.
            taking = (
                self.types.read(type_).plain()
                for words, type_ in values
                if name in words[::2] and set(words[1::2]) <= {"|"}
            )
            if len(types := set(taking)) != 1:
                return None
            choices.append(_Choices([Parameter("", types.pop())], []))
        callee = f"({self.types.read(struct).plain()}){macro.name}"
        return self._typed(macro, expanded, next(_lists(choices)), choices, identity, callee)

    def _choices(self, expanded: Expanded, place: int) -> _Choices:
        uses = list(expanded.uses(place))
        kinds = {use.kind for use in uses}
        passed = [self._taking(use.call) for use in uses if use.kind == "passed"]
        passed = sorted(filter(None, passed), key=lambda overloads: _looseness(overloads[0].type))
        members = {use.text for use in uses if use.kind in ("pointed", "member")}
        casts = [use.text for use in uses if use.kind == "cast" and use.text != "void"]
        if passed and not (members and isinstance(referent(passed[0][0].type), Void)):
            return _Choices(passed[0], uses)
        if members:
            structs = self.lookup.structs_with(members)[: MAX_MACRO_OVERLOADS + 1]
            types = [self.types.read(each) for each in structs]
            types = [*map(Pointer, types)] if "pointed" in kinds else types
            return _Choices([Parameter("", each) for each in types], uses)
        if casts:
            return _Choices([Parameter("", Unmapped(casts[0]))], uses)
        if not kinds & {"number", "integer"} or expanded.rotates(place):
            return _Choices([], uses)
        # In `set(-n - 1)`, `n` has the range of what `set` takes.
        around = (each.type for use in uses for each in self._taking(use.call)[:1])
        whole = [each for each in around if getattr(each, "kind", "") in ("signed", "unsigned")]
        if whole or "integer" in kinds:
            return _Choices([Parameter("", whole[0] if whole else _INTEGER)], uses)
        return _Choices(None, uses)

    def _taking(self, call: Call | None) -> list[Parameter]:
        """The parameter that takes this argument, in each overload that the call could be of."""
        found: dict[Type, Parameter] = {}
        for parameters in self._parameter_lists(call.path) if call else ():
            assert call is not None
            if call.place < len(parameters) and all(p.default for p in parameters[call.count :]):
                taking = parameters[call.place]
                found.setdefault(
                    taking.type,
                    Parameter("", taking.type, nonnull=taking.nonnull, passed_as=taking.name),
                )
        return list(found.values())

    def _parameter_lists(self, path: tuple[str, ...]) -> Iterator[Sequence[Parameter]]:
        for cursor in self.lookup.named(path):
            if cursor.kind in _CALLABLE:
                unnamed: dict[str, Any] = dict.fromkeys(("name", "qualified", "location", "callee"))
                yield read_function(
                    self.types, cursor, pattern=cursor, bindings={}, cpp=self.cpp, **unnamed
                ).parameters
            elif cursor.kind == CursorKind.VAR_DECL:
                target = cursor.type.get_canonical().get_pointee()
                if target.kind == TypeKind.FUNCTIONPROTO:
                    signature = self.types.read(target)
                    if isinstance(signature, Signature):
                        yield [Parameter("", each) for each in signature.parameters]

    def _probe(self, name: str, expanded: Expanded, types: Sequence[Type]) -> str:
        """Its arguments are rvalues, so a macro that would assign to one fails."""
        value = "(bindgen_value<decltype({})>())" if self.cpp else "((void)0, {})"
        values = [value.format(argument(place)) for place in range(len(types))]
        declared = ", ".join(each.declare(argument(place)) for place, each in enumerate(types))
        is_statement = expanded.is_statement and not expanded.is_initialiser
        use = f"{name}({', '.join(values)})"
        use = expanded.as_expression(values) if is_statement else use
        if self.cpp:
            return f"auto {PROBE}({declared}) -> decltype({use});"
        # In C, only a later parameter's type can mention the parameters.
        return f"void {PROBE}({declared}{', ' * bool(types)}__typeof__(((void)0, {use}))*);"

    def _typed(
        self,
        macro: Macro,
        expanded: Expanded,
        wanted: Sequence[Parameter],
        choices: Sequence[_Choices],
        identity: dict[str, Any],
        callee: str = "",
    ) -> Function | None:
        types, callee = [each.type for each in wanted], callee or macro.name
        is_spelled = all(map(is_nameable, types))
        answer = self.unit.ask(self._probe(callee, expanded, types)) if is_spelled else None
        if answer is None:
            return None
        read = [each.type for each in answer.get_arguments()]
        result = self.types.read(answer.result_type if self.cpp else read.pop().get_pointee())
        types = [self.types.parameter(each) for each in read]
        result = _returned(result, types)
        # A pointer into a compound literal would not outlast the call.
        if (isinstance(result, Pointer) and "{" in expanded.tokens) or expanded.points_into_itself:
            return None
        is_reader = expanded.only_reads and not isinstance(result, Pointer | Reference)
        parameters = (
            _settled(replace(each, name=name, type=type_), choice.uses, is_reader)
            for each, name, type_, choice in zip(
                wanted, macro.parameters or (), types, choices, strict=True
            )
        )
        return Function(
            role="macro",
            callee=callee,
            result=result,
            parameters=tuple(parameters),
            written_parameters=", ".join(map(str, types)),
            macros_used=macro.mentioned(),
            **identity,
        )


def _looseness(type_: Type) -> tuple[bool, bool, int]:
    """Of two functions that are given one argument, the stricter says what it may be."""
    return isinstance(referent(type_), Void), referent(type_).const, getattr(type_, "size", 0)


def _lists(choices: Sequence[_Choices]) -> Iterator[tuple[Parameter, ...]]:
    """The parameter lists to try. Those that may be any number are all whole, or all real."""
    numbers = (_INTEGER, _REAL) if any(each.parameters is None for each in choices) else (_INTEGER,)
    for number in numbers:
        options = [
            [Parameter("", number)] if c.parameters is None else c.parameters for c in choices
        ]
        if prod(map(len, options)) <= MAX_MACRO_OVERLOADS:
            yield from product(*options)


def _returned(result: Type, parameters: Sequence[Type]) -> Type:
    """Only an object stays a reference, and only if it cannot be part of a parameter."""
    is_object = isinstance(result, Reference) and isinstance(result.target, RecordType)
    if isinstance(result, Reference) and (
        result.rvalue
        or not is_object
        or any(isinstance(each, RecordType | Standard) for each in parameters)
    ):
        return result.target.plain()
    return result.plain()


def _settled(parameter: Parameter, uses: Sequence[Use], is_reader: bool) -> Parameter:
    kinds, type_ = {use.kind for use in uses}, parameter.type
    if "tested" in kinds:
        parameter = replace(parameter, nonnull=False)
    elif "pointed" in kinds:
        parameter = replace(parameter, nonnull=True)
    if isinstance(type_, Pointer) and is_reader and "pointed" in kinds:
        return replace(parameter, type=Pointer(replace(type_.target, const=True)))
    # `(uint8_t)(word)` is meant to cut a wider number short.
    cuts = all(use.kind == "cast" and not use.call for use in uses)
    if cuts and isinstance(type_, Scalar) and type_.kind in ("signed", "unsigned"):
        return replace(parameter, type=_INTEGER if type_.size < _INTEGER.size else type_)
    return parameter

"""Describes the call that a declared function, method or operator stands for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .._converters.base import UnsupportedError
from .._model.declarations import Function, Parameter, Record, Trait
from .._model.types import Pointer, RecordType, Reference, Scalar, Standard, Void
from .arguments import unchecked_pairs
from .calls import plan_call
from .context import Context
from .layout import Home
from .operators import COMPARISONS, OperatorMethod, operator_method, prints_to_stream, symbol_of
from .output import Wrapper
from .spec import Call, Construction, Invoke, Subclass
from .survey import copies_or_moves

STRING = Standard("basic_string", (Scalar("char", "char", "char", 1),), "std::string")
BOOL = Scalar("bool", "bool", "bool", 1)


@dataclass(frozen=True)
class Planned:
    """One overload, and where it goes."""

    home: Home
    wrapper: Wrapper
    source: Function | None = None
    static: bool = False
    binary_operator: bool = False


def calling(callee: str) -> Invoke:
    return lambda arguments: f"{callee}({', '.join(arguments)})"


def _is_evaluated_natively(parameter: Parameter) -> bool:
    default = parameter.default
    return default is not None and default.value is None and not default.null


class FunctionPlanner:
    def __init__(self, context: Context, subclasses: dict[str, Subclass]) -> None:
        self.context = context
        self.subclasses = subclasses
        model = context.model
        lineages = (
            (model.records[key], *model.ancestors(model.records[key])) for key in subclasses
        )
        self.subclassed = {each.key for lineage in lineages for each in lineage}
        self.releasers = {context.book.of(each).free for each in model.declarations}

    def plan(self, function: Function, symbol: str) -> list[Planned]:
        context, home = self.context, self.context.layout.homes[id(function)]
        if function.variadic and not function.c_linkage:
            raise UnsupportedError(
                "a C++ function with variable arguments: wrap it in a `cpp` helper"
            )
        parameters, refusal = function.parameters, context.refused.get(symbol)
        if refusal and any(map(_is_evaluated_natively, parameters)):
            # Perhaps only leaving a default out is ambiguous, or wrong for this instance.
            symbol = f"{symbol}_all"
            parameters = tuple(
                replace(each, default=None) if _is_evaluated_natively(each) else each
                for each in parameters
            )
        spec = Call(
            symbol,
            parameters,
            function.result,
            calling(function.callee),
            source=function,
            effects=context.book.of(function),
            variadic=function.variadic,
            releases=function.qualified[0] in self.releasers,
        )
        if function.role == "constructor":
            spec = self._constructor(function, spec)
        elif function.role == "static":
            spec = replace(
                spec, invoke=calling(f"bindgen::Same<{function.owner}>::{function.callee}")
            )
        elif function.role == "method":
            spec = self._method(function, spec, home)
        operator = operator_method(function) if spec.effects.rename is None else None
        variants = self._operator(function, spec, operator, home) if operator else [(home, spec)]
        planned = [
            Planned(
                where,
                replace(plan_call(context, each), doc=function.doc),
                function,
                static=function.role == "static",
                binary_operator=operator is not None
                and operator.binary
                and isinstance(home.scope, str),
            )
            for where, each in variants
        ]
        return planned + self._item_setter(function, spec, home)

    def caveat(self, function: Function) -> str:
        buffers = self.context.book.of(function).buffer
        named = {each.pointer for each in buffers}
        joined = {n for n, each in enumerate(function.parameters) if named & {n, each.name}}
        loose = unchecked_pairs(function.parameters, joined)
        if not loose:
            return ""
        return f"the length of {', '.join(loose)} is unchecked: a `buffer` rule ties them"

    def _constructor(self, function: Function, spec: Call) -> Call:
        record = self.context.model.records[function.owner or ""]
        source = function.parameters[0].type if copies_or_moves(function) else None
        if isinstance(source, Reference) and source.rvalue:
            raise UnsupportedError("Python has no use for a move constructor", harmless=True)
        return self.construction(
            record, spec, public=function.access == "public", copies=bool(source)
        )

    def construction(
        self, record: Record, spec: Call, *, public: bool = True, copies: bool = False
    ) -> Call:
        type_, subclass = RecordType(record.key), self.subclasses.get(record.key)
        direct = (
            public and Trait.DESTRUCTIBLE in record.traits and Trait.ABSTRACT not in record.traits
        )
        if not direct and subclass is None:
            abstract = Trait.ABSTRACT in record.traits
            reason = (
                "is abstract: `overridable` lets Python subclass it"
                if abstract
                else "has no public destructor"
            )
            raise UnsupportedError(f"its class {reason}", harmless=True)

        def invoke(arguments: list[str]) -> str:
            listed = ", ".join(arguments)
            made = (
                f"(uintptr_t) new {type_}({listed})"
                if direct
                else f'bindgen::only_for_subclasses("{record.name}")'
            )
            if subclass is None:
                return made
            linked = f"bindgen::linked<{type_}>(new {subclass.native}({listed}), token, active)"
            return f"token ? {linked} : {made}"

        construction = Construction(type_, subclass, copies)
        return replace(spec, invoke=invoke, construction=construction)

    def _method(self, function: Function, spec: Call, home: Home) -> Call:
        if symbol_of(function) == "=" and any(
            isinstance(each.type, Reference) and each.type.rvalue for each in function.parameters
        ):
            raise UnsupportedError("Python has no use for a move assignment", harmless=True)
        target = "std::move(*self)." if function.ref_qualifier == "&&" else "self->"
        invoke = calling(target + function.callee)
        if function.access == "protected":
            if function.owner not in self.subclassed:
                raise UnsupportedError("only a Python subclass could call it", harmless=True)
            invoke = _through_subclass(function)
        # Any class may be the base of an overridable one, if only in a package that inherits this.
        bypass = ("if self._bg_overrides:", f"    _rt.bypass(self, {home.name!r})")
        return replace(
            spec,
            invoke=invoke,
            receiver=RecordType(function.owner or "", const=function.const),
            preamble=bypass if function.virtual else (),
        )

    def _operator(
        self, function: Function, spec: Call, operator: OperatorMethod, home: Home
    ) -> Iterator[tuple[Home, Call]]:
        symbol = symbol_of(function) or ""
        if symbol.split("[")[0].strip() in ("new", "delete") or symbol.startswith('"'):
            raise UnsupportedError("Python has no use for this operator", harmless=True)
        if prints_to_stream(function):
            printed = function.parameters[1:]
            spec = replace(spec, parameters=printed, result=STRING, invoke=_streamed)
            yield home, replace(spec, self_place=0 if isinstance(home.scope, str) else None)
            return
        if not function.owner and isinstance(home.scope, str):
            spec = replace(spec, self_place=operator.receiver)
        if operator.name == "__bool__":
            spec = replace(spec, result=BOOL, invoke=lambda _: "static_cast<bool>(*self)")
        if operator.name.startswith("post_"):
            inner = spec.invoke
            spec = replace(spec, parameters=spec.parameters[:-1], invoke=lambda a: inner([*a, "0"]))
        if symbol == "<=>" and isinstance(home.scope, str):
            for text, name in COMPARISONS.items():
                compare = replace(
                    spec,
                    symbol=f"{spec.symbol}_{name}",
                    result=BOOL,
                    invoke=_compared(spec.invoke, text),
                )
                yield Home(home.scope, f"__{name}__"), compare
            return
        yield home, replace(spec, returns_self=operator.in_place and isinstance(home.scope, str))

    def _item_setter(self, function: Function, spec: Call, home: Home) -> list[Planned]:
        """`x[i] = v`, for an `operator[]` that gives a reference to write through."""
        result = function.result
        if home.name != "__getitem__" or not isinstance(result, Reference) or result.target.const:
            return []
        setter = replace(
            spec,
            symbol=f"{spec.symbol}_set",
            parameters=(*spec.parameters, Parameter("value", result.target)),
            result=Void(),
            invoke=lambda arguments: f"{spec.invoke(arguments[:-1])} = {arguments[-1]}",
        )
        if isinstance(result.target, Pointer):
            setter = replace(
                setter,
                effects=spec.effects.model_copy(update={"keep_alive": [len(spec.parameters)]}),
            )
        with self.context.attempt(None):
            return [Planned(Home(home.scope, "__setitem__"), plan_call(self.context, setter))]
        return []


def _through_subclass(method: Function) -> Invoke:
    """Calls a protected method, so that an override's `super()` has something to reach."""
    base = f"bindgen::Same<{method.owner}>"
    opened = f"struct Opened : {base} {{ using {base}::{method.callee}; }};"
    invoke = calling(f"(({'const ' * method.const}Opened*)self)->{method.callee}")
    return lambda arguments: f"[&]() -> decltype(auto) {{ {opened} return {invoke(arguments)}; }}()"


def _streamed(arguments: list[str]) -> str:
    return f"[&] {{ std::ostringstream out; out << {arguments[0]}; return out.str(); }}()"


def _compared(three_way: Invoke, symbol: str) -> Invoke:
    return lambda arguments: f"({three_way(arguments)} {symbol} 0)"

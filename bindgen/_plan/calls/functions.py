"""Describes the calls that a declared function, method or operator stands for."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress

from ..._contracts.contract import ResultContract
from ..._contracts.inference import assignment_contract, copies_or_moves
from ..._contracts.lengths import with_counts
from ..._converters.base import RETURNED, Converter, UnsupportedError
from ..._converters.buffers import has_mutable_span
from ..._converters.scalars import is_bit_proxy
from ..._model.declarations import Function, Parameter, Record, Trait
from ..._model.frozen import frozen, replace
from ..._model.types import Pointer, RecordType, Reference, Scalar, Signature, Standard, Type, Void
from ..context import Context
from ..names.layout import PythonName
from ..names.operators import (
    COMPARISONS,
    OperatorMethod,
    operator_method,
    prints_to_stream,
    symbol_of,
)
from ..nodes import invocations
from ..nodes.calls import CallPlan
from ..nodes.classes import Subclass
from .buffers import unchecked_pairs
from .guards import with_guards, writing_constructors
from .planner import plan_call
from .spec import CallSpec, Construction, Receiver

_STRING = Standard("basic_string", (Scalar("char", "char", "char", 1),), "std::string")
_BOOL = Scalar("bool", "bool", "bool", 1)


@frozen()
class Overload:
    """One planned call, and where it goes."""

    name: PythonName
    spec: CallSpec
    call: CallPlan
    source: Function | None = None
    is_binary_operator: bool = False

    @property
    def is_static(self) -> bool:
        return self.source is not None and self.source.role == "static"


def receiver_of(context: Context, key: str, *, const: bool) -> Receiver:
    return Receiver(context.record(key).name, const, RecordType(key, const=const))


def _is_evaluated_natively(parameter: Parameter) -> bool:
    default = parameter.default
    return default is not None and default.value is None and not default.null


def _overload_key(method: Function) -> tuple[object, ...]:
    """Equal for two overloads that take the same Python arguments."""
    types = (each.type for each in method.parameters)
    return (
        method.owner,
        method.name,
        *(t.target.plain() if isinstance(t, Reference) else t for t in types),
    )


def caution(parameters: Sequence[Parameter], call: CallPlan) -> str:
    """What the report should point out about a function that is bound."""
    loose = unchecked_pairs(parameters[: len(call.contract.parameters)], call.contract)
    return f"the length of {', '.join(loose)} is unchecked: a `buffer` rule ties them" * bool(loose)


# What the plans of one model, under the same rules, have made of each function.
Planned = dict[Hashable, list[Overload]]


class FunctionPlanner:
    def __init__(
        self, context: Context, subclasses: Mapping[str, Subclass], earlier: Planned
    ) -> None:
        self.context = context
        self.subclasses = subclasses
        self._earlier = earlier
        model = context.model
        lineages = (
            (model.records[key], *model.ancestors(model.records[key])) for key in subclasses
        )
        self.subclassed = {each.key for lineage in lineages for each in lineage}
        self._writing_constructors = writing_constructors(model)
        self._lvalue_methods = {
            _overload_key(each)
            for each in model.declarations
            if isinstance(each, Function)
            and each.ref_qualifier == "&"
            and id(each) not in context.layout.skipped
        }

    def plan(self, function: Function, symbol: str) -> list[Overload]:
        """An earlier plan's calls serve, unless something that they need has since been refused."""
        name, owner = self.context.layout.python_names[id(function)], function.owner
        key = id(function), symbol, name, owner in self.subclasses, owner in self.subclassed
        overloads = self._earlier.get(key)
        if not overloads or any(self.context.has_refused(each.call) for each in overloads):
            overloads = self._earlier[key] = self._plan(function, symbol, name)
        self.context.planned[id(function)] = overloads[0].call
        return overloads

    def _plan(self, function: Function, symbol: str, name: PythonName) -> list[Overload]:
        spec = self._describe(function, symbol, name)
        renamed = self.context.book.of(function).rename is not None
        operator = None if renamed else operator_method(function, self.context.model.records)
        variants = self._operator(function, spec, operator, name) if operator else [(name, spec)]
        is_binary = operator is not None and operator.binary and isinstance(name.scope, str)
        overloads = [
            Overload(where, each, plan_call(self.context, each), function, is_binary)
            for where, each in variants
        ]
        return overloads + self._item_setter(function, spec, name)

    def _describe(self, function: Function, symbol: str, name: PythonName) -> CallSpec:
        context, parameters = self.context, function.parameters
        if function.variadic and not function.c_linkage:
            raise UnsupportedError(
                "a C++ function with variable arguments: wrap it in a `cpp` helper"
            )
        if symbol in context.refused and any(map(_is_evaluated_natively, parameters)):
            # Perhaps only leaving a default out is ambiguous, or wrong for this instance.
            symbol = f"{symbol}_all"
            parameters = tuple(
                replace(each, default=None) if _is_evaluated_natively(each) else each
                for each in parameters
            )
        has_signature_rule = function.role == "macro" and not function.inferred
        invoke = invocations.AddressOfFunction if function.variadic else invocations.CallFunction
        spec = CallSpec(
            symbol,
            invoke(function.callee),
            parameters,
            self._result(function),
            with_counts(context.contracts.of_function(function), function),
            source=function,
            variadic=function.variadic,
            rule=context.book.where(function, "signature") if has_signature_rule else None,
        )
        if function.inferred:
            typed = Signature(function.result, tuple(each.type for each in parameters))
            call = invocations.CallMacro(function.callee, typed if context.cpp else None)
            return replace(spec, invoke=call)
        spec = with_guards(context, function, spec, self._writing_constructors)
        if function.role == "constructor":
            return self._constructor(function, spec)
        if function.role == "static":
            return replace(
                spec, invoke=invocations.CallStatic(function.owner or "", function.callee)
            )
        return self._method(function, spec, name) if function.role == "method" else spec

    def _result(self, function: Function) -> Type | Converter:
        """A span is copied if it may view a container that Python passed, which the call ends."""
        types = (each.type for each in function.parameters)
        passed = (each.target for each in types if isinstance(each, Pointer | Reference))
        containers = (each for each in passed if isinstance(each, Standard) and not each.const)
        if has_mutable_span(function.result) and any(c.template != "span" for c in containers):
            return self.context.convert(function.result, replace(RETURNED, frozen=True))
        return function.result

    def _constructor(self, function: Function, spec: CallSpec) -> CallSpec:
        source = function.parameters[0].type if copies_or_moves(function) else None
        if isinstance(source, Reference) and source.rvalue:
            raise UnsupportedError("Python has no use for a move constructor", harmless=True)
        record = self.context.model.records[function.owner or ""]
        return self.constructing(record, spec, is_public=function.access == "public")

    def constructing(self, record: Record, spec: CallSpec, *, is_public: bool = True) -> CallSpec:
        subclass, is_abstract = self.subclasses.get(record.key), Trait.ABSTRACT in record.traits
        is_direct = is_public and Trait.DESTRUCTIBLE in record.traits and not is_abstract
        if not is_direct and subclass is None:
            reason = "has no public destructor"
            if is_abstract:
                reason = "is abstract: `overridable` lets Python subclass it"
            raise UnsupportedError(f"its class {reason}", harmless=True)
        native = subclass.symbol if subclass else None
        return replace(
            spec,
            invoke=invocations.Construct(
                RecordType(record.key),
                record.name,
                is_direct,
                native,
                is_global=Trait.GLOBAL_NEW in record.traits,
            ),
            construction=Construction(self.context.record(record.key).name, subclass is not None),
        )

    def _method(self, function: Function, spec: CallSpec, name: PythonName) -> CallSpec:
        owner, types = function.owner or "", (each.type for each in function.parameters)
        if symbol_of(function) == "=" and any(isinstance(t, Reference) and t.rvalue for t in types):
            raise UnsupportedError("Python has no use for a move assignment", harmless=True)
        on_rvalue = function.ref_qualifier == "&&"
        if on_rvalue and _overload_key(function) in self._lvalue_methods:
            raise UnsupportedError("C++ calls its other overload on a named object", harmless=True)
        on_copy = on_rvalue and self._can_run_on_copy(function)
        invoke: invocations.Invocation = invocations.CallMethod(function.callee, on_rvalue, on_copy)
        if function.access == "protected":
            if owner not in self.subclassed:
                raise UnsupportedError("only a Python subclass could call it", harmless=True)
            invoke = invocations.CallProtected(owner, function.callee, function.const)
        receiver = receiver_of(self.context, owner, const=function.const or on_copy)
        # Any class may be the base of an overridable one, if only in a package that inherits this.
        virtual_name = name.name if function.virtual else None
        return replace(spec, invoke=invoke, receiver=receiver, virtual_name=virtual_name)

    def _can_run_on_copy(self, method: Function) -> bool:
        """Whether a copy would be whole, and the result could not point into it."""
        records, result = self.context.model.records, method.result
        traits = records[method.owner or ""].traits
        if isinstance(result, Reference) and result.rvalue:
            result = result.target
        may_point = any(
            isinstance(each, Pointer | Reference)
            or (isinstance(each, Standard) and each.template == "span")
            or (
                isinstance(each, RecordType)
                and each.key != method.owner
                and Trait.HOLDS_POINTER in records[each.key].traits
            )
            for each in result.walk()
        )
        is_whole = Trait.COPYABLE | Trait.DESTRUCTIBLE in traits and Trait.POLYMORPHIC not in traits
        operator = operator_method(method, records)
        return is_whole and not (may_point or method.const or (operator and operator.in_place))

    def _operator(
        self, function: Function, spec: CallSpec, operator: OperatorMethod, name: PythonName
    ) -> Iterator[tuple[PythonName, CallSpec]]:
        symbol, is_member = symbol_of(function) or "", isinstance(name.scope, str)
        if symbol.split("[")[0].strip() in ("new", "delete") or symbol.startswith('"'):
            raise UnsupportedError("Python has no use for this operator", harmless=True)
        if prints_to_stream(function):
            contract = replace(spec.contract, parameters=spec.contract.parameters[1:])
            spec = replace(spec, parameters=spec.parameters[1:], contract=contract, result=_STRING)
            yield (
                name,
                replace(spec, invoke=invocations.Print(), self_place=0 if is_member else None),
            )
            return
        if is_member and not function.owner:
            spec = replace(spec, self_place=operator.receiver)
        if operator.name == "__bool__":
            spec = replace(spec, result=_BOOL, invoke=invocations.TestReceiver())
        if operator.name.startswith("post_"):
            spec = replace(
                spec, parameters=spec.parameters[:-1], invoke=invocations.Postfix(spec.invoke)
            )
        if symbol == "<=>" and is_member:
            for text, stem in COMPARISONS.items():
                compare = replace(spec, symbol=f"{spec.symbol}_{stem}", result=_BOOL)
                invoke = invocations.Compare(spec.invoke, text)
                yield PythonName(name.scope, f"__{stem}__"), replace(compare, invoke=invoke)
            return
        yield name, replace(spec, returns_self=operator.in_place and is_member)

    def _item_setter(self, function: Function, spec: CallSpec, name: PythonName) -> list[Overload]:
        """`x[i] = v`, for an `operator[]` that gives a reference to write through."""
        result = Reference(_BOOL) if is_bit_proxy(function.result) else function.result
        if name.name != "__getitem__" or not isinstance(result, Reference) or result.target.const:
            return []
        value = assignment_contract(result.target)
        contract = replace(spec.contract, parameters=(*spec.contract.parameters, value))
        setter = replace(
            spec,
            symbol=f"{spec.symbol}_set",
            invoke=invocations.Assign(spec.invoke),
            parameters=(*spec.parameters, Parameter("value", result.target)),
            result=Void(),
            contract=replace(contract, result=ResultContract(), status=None),
        )
        with suppress(UnsupportedError):
            call = replace(plan_call(self.context, setter), doc="", written=None)
            return [Overload(PythonName(name.scope, "__setitem__"), setter, call)]
        return []

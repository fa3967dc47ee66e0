"""What a class gets without declaring it: construction, copying, length and iteration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from .._converters.base import ADDRESS, RETURNED
from .._model.declarations import Alias, Declaration, Field, Function, Parameter, Record, Trait
from .._model.types import RecordType, Reference, Scalar, Standard, Type, referent
from .arguments import OMITTED
from .calls import plan_call
from .context import Context
from .functions import FunctionPlanner, Planned
from .layout import Home
from .output import Argument, Shim, Wrapper
from .plain import MAX_WORDS
from .spec import Call, Construction

Members = dict[str, list[Planned]]


class InitialField(NamedTuple):
    argument: Argument
    const: bool


class ProtocolPlanner:
    def __init__(
        self,
        context: Context,
        functions: FunctionPlanner,
        record: Record,
        declared: Sequence[Declaration],
        inherited: Sequence[Declaration],
    ) -> None:
        self.context = context
        self.functions = functions
        self.record = record
        self.declared = declared
        self.inherited = inherited
        self.bound = context.record(record.key)
        self.type = RecordType(record.key)
        lineage = (record, *context.model.ancestors(record))
        self.item = next((each.item for each in lineage if each.item), None)

    def _symbol(self, verb: str) -> str:
        return self.context.helper_symbol(verb, self.record.key)

    def _add(self, members: Members, name: str, wrapper: Wrapper) -> None:
        members.setdefault(name, []).append(Planned(Home(self.record.key, name), wrapper))

    def add_constructor(self, members: Members, settable: Sequence[InitialField]) -> None:
        """`settable` are the fields, inherited ones too, that an aggregate takes as arguments."""
        constructors = [
            m for m in self.declared if isinstance(m, Function) and m.role == "constructor"
        ]
        if any(all(p.default for p in each.parameters) for each in constructors):
            if not (self.bound.has(Trait.AGGREGATE) and "__init__" in members):
                return
            members["__init__"] = [
                each for each in members["__init__"] if len(each.wrapper.arguments) > 1
            ]
        subclassed = self.record.key in self.functions.subclasses and not constructors
        with self.context.attempt(None):
            if self.bound.has(Trait.DEFAULT_CONSTRUCTIBLE) or subclassed:
                self._add(members, "__init__", self._default_constructor(settable))
                return
        with self.context.attempt(None):
            if self.bound.has(Trait.AGGREGATE | Trait.DESTRUCTIBLE) and not self.record.bases:
                self._add(members, "__init__", self._memberwise_constructor())

    def _default_constructor(self, settable: Sequence[InitialField]) -> Wrapper:
        spec = Call(self._symbol("new"), (), self.type, str)
        if self.context.cpp:
            spec = self.functions.construction(self.record, spec)
        else:
            allocate = f"bindgen_allocate(sizeof({self.type}), __alignof__({self.type}))"
            spec = replace(spec, invoke=lambda _: allocate, construction=Construction(self.type))
        if not self.bound.has(Trait.AGGREGATE):
            return plan_call(self.context, spec)
        assert spec.construction is not None
        this = "_self" if any(field.name == "self" for field, _ in settable) else "self"
        spec = replace(spec, construction=replace(spec.construction, this=this))
        wrapper = plan_call(self.context, spec)
        arguments, body = list(wrapper.arguments), list(wrapper.body)
        for field, const in settable:
            name = field.name
            arguments.append(replace(field, default=OMITTED))
            store = f"{this}._set_{name}({name})" if const else f"{this}.{name} = {name}"
            body += [f"if {name} is not {OMITTED}:", f"    {store}"]
        plain = None
        if wrapper.plain and len(settable) <= MAX_WORDS and not any(const for _, const in settable):
            plain = replace(wrapper.plain, options=wrapper.plain.options | {"sets_fields": True})
        return replace(wrapper, arguments=tuple(arguments), body=tuple(body), plain=plain)

    def _memberwise_constructor(self) -> Wrapper:
        """For an aggregate with a member that has to be given a value."""
        fields = [each for each in self.declared if isinstance(each, Field)]
        # `struct T {` would start a definition.
        named = f"bindgen::Same<{self.type}>"
        spec = Call(
            self._symbol("new_from"),
            tuple(Parameter(each.name, each.type.plain()) for each in fields),
            self.type,
            lambda arguments: f"({ADDRESS}) new {named}{{{', '.join(arguments)}}}",
            construction=Construction(self.type),
        )
        return plan_call(self.context, spec)

    def add_copy(self, members: Members) -> None:
        if not self.bound.has(Trait.COPYABLE | Trait.DESTRUCTIBLE):
            return
        symbol, receiver = self._symbol("copy"), replace(self.type, const=True)
        with self.context.attempt(None):
            spec = Call(symbol, (), self.type, lambda _: "*self", receiver, copies=True)
            if self.record.key in self.functions.subclasses:
                spec = replace(spec, preamble=("_rt.refuse_slicing(self)",))
            self._add(members, "__copy__", plan_call(self.context, spec))

    def add_hash(self, members: Members) -> None:
        """For a key with `==`, which Python would otherwise make unhashable."""
        receiver, word = (
            replace(self.type, const=True),
            Scalar("size_t", "unsigned long", "unsigned", 8),
        )
        spec = Call(self._symbol("hash"), (), word, lambda _: "bindgen::hash(*self)", receiver)
        with self.context.attempt(None):
            self._add(members, "__hash__", plan_call(self.context, spec))

    def add_sequence_methods(self, members: Members, inherits_length: bool) -> list[str]:
        """Returns statements for the class's body."""
        sized = next(
            (
                planned
                for group in members.values()
                for planned in group
                if planned.source
                and planned.source.name == "size"
                and planned.wrapper.returns == "int"
                if not planned.static and len(planned.wrapper.arguments) == 1
            ),
            None,
        )
        if sized:
            self._add(members, "__len__", replace(sized.wrapper, doc=""))
        has_length = sized is not None or inherits_length
        checked = has_length and not self._is_keyed() and self._check_indices(members)
        # A base's iteration is inherited, unless the next lines would hide it.
        if self.item is not None and (self.record.item or "__getitem__" in members):
            with self.context.attempt(None):
                self._add(members, "__iter__", self._iterator(self.item))
        if "__iter__" in members or "__getitem__" not in members:
            return []
        if checked:
            body = ("return (self[place] for place in _builtins.range(_builtins.len(self)))",)
            returns = f"_abc.Iterator[{members['__getitem__'][0].wrapper.returns}]"
            self._add(members, "__iter__", Wrapper("", (Argument("self"),), returns, body))
            return []
        # Python would otherwise index from zero until the process crashed.
        return ["__iter__ = None"]

    def _is_keyed(self) -> bool:
        """Whether its integers are keys, which its size does not bound."""
        item = referent(self.item) if self.item else None
        return (isinstance(item, Standard) and item.template == "pair") or any(
            isinstance(each, Alias) and each.name in ("key_type", "mapped_type")
            for each in (*self.declared, *self.inherited)
        )

    def _check_indices(self, members: Members) -> bool:
        found = False
        for name in ("__getitem__", "__setitem__"):
            group = members.get(name, [])
            for place, planned in enumerate(group):
                wrapper = planned.wrapper
                if (
                    len(wrapper.arguments) > 1
                    and (index := wrapper.arguments[1]).annotation == "int"
                ):
                    check = f"{index.name} = _rt.check_index({index.name}, self.__len__())"
                    arguments = (
                        wrapper.arguments[0],
                        replace(index, codec=self._any_index()),
                        *wrapper.arguments[2:],
                    )
                    body = (check, *wrapper.body)
                    wrapper = replace(wrapper, arguments=arguments, body=body, plain=None)
                    group[place] = replace(planned, wrapper=wrapper)
                    found = True
        return found

    def _any_index(self) -> str:
        return self.context.convert(Scalar("int64_t", "long", "signed", 8), RETURNED).codec

    def _iterator(self, item: Type) -> Wrapper:
        context = self.context
        converter = context.convert(item, RETURNED.inner())
        cursor = f"bindgen::Cursor<{self.type}>"
        start = Shim(
            self._symbol("begin"),
            ADDRESS,
            ((ADDRESS, "object"),),
            (f"return {cursor}::start(*({self.type}*)object);",),
        )
        step = Shim(
            self._symbol("next"),
            "char*",
            ((ADDRESS, "cursor"),),
            (f"return {cursor}::step<{converter.wire}>(cursor);",),
        )
        lends = isinstance(item, Reference) and converter.wraps and not item.target.const
        codec = f"{converter.codec}.like(self)" if lends else converter.codec
        body = (
            f"_self = {self.bound.runtime}.address(self)",
            f"_result = _rt.checked({context.add(start)}(_self))",
            f"return _rt.iterate(self, _result, {context.add(step)}, {codec})",
        )
        return Wrapper("", (Argument("self"),), f"_abc.Iterator[{converter.annotation}]", body)

"""Getters and setters of fields and variables."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._converters.base import ADDRESS, PASSED, RETURNED, Converter, UnsupportedError, call, flag
from .._model.declarations import Field, Trait, Variable
from .._model.types import Array, Pointer, RecordType, Reference, Type
from .context import Context
from .output import Argument, PlainCall, Shim, Wrapper
from .survey import holds_unique_ptr

_MUTABLE = ("list[", "dict[", "set[", "tuple[")


@dataclass(frozen=True)
class Accessors:
    getter: Wrapper
    setter: Wrapper | None
    # For a const field: what an aggregate's constructor calls in place of a setter.
    initialiser: Wrapper | None = None


def _is_const(type_: Type) -> bool:
    return _is_const(type_.element) if isinstance(type_, Array) else type_.const


def plan_accessors(context: Context, source: Field | Variable, symbol: str) -> Accessors:
    return _AccessorPlanner(context, source, symbol).plan()


class _AccessorPlanner:
    def __init__(self, context: Context, source: Field | Variable, symbol: str) -> None:
        self.context = context
        self.source = source
        self.symbol = symbol
        self.effects = context.book.of(source)
        self.is_field = isinstance(source, Field)
        self.bits = source.bits if isinstance(source, Field) else None
        self.type = source.type.target if isinstance(source.type, Reference) else source.type
        if isinstance(source, Field):
            self.place = f"(({source.owner}*)object)->{source.name}"
            self.runtime = context.record(source.owner or "").runtime
        else:
            self.place, self.runtime = source.expression, ""
        self.words = ((ADDRESS, "object"),) * self.is_field
        self.arguments = (Argument("self"),) * self.is_field
        self.owner = "self" if self.is_field else "None"

    def plan(self) -> Accessors:
        type_, context = self.type, self.context
        stored = isinstance(self.source, Field) or self.source.stored
        in_place = isinstance(type_, RecordType) and not context.mapping(type_.key) and stored
        use = replace(RETURNED, stays=True, field=stored, as_bytes=self.effects.bytes)
        seen = context.convert(Reference(type_) if in_place else type_, use)
        body = (f"return {seen.convert(self.place)};",)
        shim = Shim(f"{self.symbol}_get", seen.word, self.words, body)
        target = context.add(shim)
        lines = [f"_self = {self.runtime}.address(self)"] * self.is_field
        lines += [f"_result = {target}({'_self' * self.is_field})"]
        lines += ["if _pending:", "    _rt.raise_pending()"] * seen.owns
        lines += [f"return {self._lifted(seen, in_place)}"]
        getter = Wrapper("", self.arguments, seen.annotation, tuple(lines), self.source.doc)
        if self.is_field:
            getter = replace(
                getter, plain=self._plain_get(shim, seen, in_place), signature="($self, /)"
            )
        setter = None
        if stored and not (_is_const(type_) or self.effects.readonly):
            with context.attempt(None):
                setter = replace(self._setter(seen, target), pins=("_self",) * self.is_field)
        if type_.const and self.is_field and type_ is self.source.type and not self.bits:
            with context.attempt(None):
                self.place = f"*({Pointer(type_.plain())})&{self.place}"
                return Accessors(
                    getter, None, self._setter(seen, target) if self._is_aggregate() else None
                )
        return Accessors(getter, setter)

    def _receiver(self, *, const: bool) -> str:
        assert self.source.owner is not None
        reference = call("Reference", self.runtime, const=flag(const))
        return self.context.codec(RecordType(self.source.owner), reference)

    def _plain_get(self, shim: Shim, seen: Converter, in_place: bool) -> PlainCall | None:
        if (seen.refers and not in_place) or seen.annotation.startswith(_MUTABLE):
            return None
        if holds_unique_ptr(self.type):
            return None
        options: dict[str, object] = {"lenders": (0,)} if in_place else {}
        if in_place and not self.type.const:
            options["member"] = True
        return PlainCall(shim, seen.codec, (self._receiver(const=True),), options)

    def _is_aggregate(self) -> bool:
        return self.context.record(self.source.owner or "").has(Trait.AGGREGATE)

    def _lifted(self, seen: Converter, in_place: bool) -> str:
        if seen.shortcut:
            return seen.shortcut.format("_result")
        lenders = "(self,)" if self.is_field else "()"
        if in_place and self.is_field and not self.type.const:
            assert isinstance(self.type, RecordType)
            runtime = self.context.record(self.type.key).runtime
            return f"{runtime}.part_of(self, _result)"
        if holds_unique_ptr(self.type):
            lenders = f"_rt.until_assigned({self.owner}, {self.symbol!r})"
        elif seen.refers and not isinstance(self.type, Array) and not in_place:
            # What Python stored here must outlive the next assignment, if it is still in use.
            lenders = f"_rt.with_kept({self.owner}, {self.symbol!r})"
        lifted = f"{seen.codec}.lift(_result{f', {lenders}' * seen.refers})"
        return f"_rt.snapshot({lifted})" if seen.annotation.startswith(_MUTABLE) else lifted

    def _setter(self, seen: Converter, getter: str) -> Wrapper:
        context, type_ = self.context, self.type
        lines = [f"_self = {self.runtime}.mutable(self)"] * self.is_field
        if isinstance(type_, Array):
            if type_.length is None:
                raise UnsupportedError("its length is unknown")
            stored = f"{seen.codec}.store({getter}({'_self' * self.is_field}), value)"
            lines.append(f"_rt.keep_as({self.owner}, {self.symbol!r}, {stored})")
            annotation = (
                "str | bytes"
                if seen.annotation in ("str", "bytes")
                else "_abc.Iterable[_typing.Any]"
            )
            return Wrapper(
                "",
                (*self.arguments, Argument("value", annotation, codec=seen.codec)),
                "None",
                tuple(lines),
            )
        if (
            isinstance(type_, RecordType)
            and not context.model.records[type_.key].traits & Trait.ASSIGNABLE
        ):
            raise UnsupportedError("it cannot be assigned")
        sent = context.convert(type_.plain(), replace(PASSED, bits=self.bits, field=True))
        if sent.lasting:
            raise UnsupportedError("it would point at a temporary copy")
        value = (
            f"({type_.plain()}){sent.convert('value')}"
            if isinstance(type_, Pointer)
            else sent.convert("value")
        )
        shim = Shim(
            f"{self.symbol}_set",
            "void",
            (*self.words, (sent.word, "value")),
            (f"{self.place} = {value};",),
        )
        lines.append(f"_0 = {(sent.shortcut or sent.codec + '.lower({})').format('value')}")
        lines += [f"_rt.assigned({self.owner}, {self.symbol!r})"] * holds_unique_ptr(type_)
        lines.append(f"{context.add(shim)}({'_self, ' * self.is_field}_0)")
        lines += ["if _pending:", "    _rt.raise_pending()"] * (context.cpp and not sent.direct)
        lines += [f"_rt.keep_as({self.owner}, {self.symbol!r}, _0)"] * sent.refers
        plain = None
        if self.is_field and sent.simple and not sent.refers:
            plain = PlainCall(shim, None, (self._receiver(const=False), sent.codec), {})
        return Wrapper(
            "",
            (*self.arguments, Argument("value", sent.annotation, codec=sent.codec)),
            "None",
            tuple(lines),
            plain=plain,
        )

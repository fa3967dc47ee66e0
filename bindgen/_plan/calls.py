"""Plans one call: its shim, and the Python wrapper that converts, calls and tracks lifetimes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._converters.base import (
    ADDRESS,
    ARENA,
    VALUE,
    Converter,
    UnsupportedError,
    Use,
    call,
    flag,
)
from .._model.declarations import Trait
from .._model.types import Pointer, Reference, Void
from . import arguments
from .arguments import OMITTED, RECEIVER, Slot
from .context import Context
from .output import Argument, Shim, Wrapper
from .plain import is_plain, lend_arguments, plain_call
from .rule_text import status_check
from .slots import plan_slots
from .spec import Call, Construction


def plan_call(context: Context, spec: Call) -> Wrapper:
    return _CallPlanner(context, spec).plan()


def _tuple(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def _is_given(argument: Argument | None) -> str:
    if argument is None or argument.default is None:
        return "True"
    return f"{argument.name} {'is not' if argument.default == 'None' else '!='} {argument.default}"


class _CallPlanner:
    def __init__(self, context: Context, spec: Call) -> None:
        self.context = context
        self.spec = spec
        self.effects = spec.effects
        if spec.source is not None and (self.effects.owned or self.effects.free):
            context.rule_in_force = context.book.where(
                spec.source, "free" if self.effects.free else "owned"
            )
        self.slots = plan_slots(context, spec)
        use = arguments.result_use(self.effects)
        self.result = context.convert(Void() if spec.returns_self else spec.result, use)
        self.optional = [s for s in self.slots if s.argument and s.argument.default == OMITTED]
        self.needs_arena = any(slot.kept and slot.converter.lasting for slot in self.slots)

    def plan(self) -> Wrapper:
        spec = self.spec
        if spec.variadic:
            return self._variadic()
        gives_address = self._gives_address()
        if plain := is_plain(self.context, spec, self.slots, self.result, gives_address):
            lend_arguments(self.slots)
        shim, listed = self._shim(), self._arguments()
        target = self.context.add(shim)
        body = self._before()
        words = [*["_self"] * bool(spec.receiver), *(slot.passed for slot in self.slots)]
        words += ["_given"] * bool(self.optional) + ["_arena"] * self.needs_arena
        if spec.construction and (subclass := spec.construction.subclass):
            this = spec.construction.this
            body.append(f"_link = _rt.link_overrides({this}, _census, {subclass.virtuals})")
            words.append("*_rt.link_words(_link)")
        has_word = spec.construction or self.result.word != "void"
        body += [*spec.preamble, f"{'_result = ' if has_word else ''}{target}({', '.join(words)})"]
        body += self._settlements()
        returns = (
            self._construct(body, spec.construction) if spec.construction else self._finish(body)
        )
        pins = ["_self"] * bool(spec.receiver)
        pins += [slot.passed for slot in self.slots if slot.holds_objects]
        wrapper = Wrapper("", listed, returns, tuple(body), pins=tuple(pins))
        if not plain:
            return wrapper
        described = plain_call(
            self.context, spec, shim, self.slots, listed, self.result, gives_address
        )
        return replace(wrapper, plain=described)

    def _arguments(self) -> tuple[Argument, ...]:
        spec = self.spec
        listed = [slot.argument for slot in self.slots if slot.argument]
        # Python allows no required argument after an optional one.
        last = max((n for n, each in enumerate(listed) if each.default is None), default=-1)
        listed = [
            replace(each, default=None) if n < last else each for n, each in enumerate(listed)
        ]
        if spec.self_place is not None:
            return (replace(listed.pop(spec.self_place), annotation=""), *listed)
        if spec.receiver:
            runtime = self.context.record(spec.receiver.key).runtime
            reference = call("Reference", runtime, const=flag(spec.receiver.const))
            codec = self.context.codec(spec.receiver, reference)
            return (Argument("self", codec=codec), *listed)
        if spec.construction:
            return (Argument(spec.construction.this, codec="_rt.Anything()"), *listed)
        return tuple(listed)

    def _before(self) -> list[str]:
        spec, body = self.spec, []
        if spec.receiver:
            runtime = self.context.record(spec.receiver.key).runtime
            body.append(
                f"_self = {runtime}.{'address' if spec.receiver.const else 'mutable'}(self)"
            )
        if self.optional:
            names = [slot.argument.name for slot in self.optional if slot.argument]
            body.append(f"_given = _rt.count_given({', '.join(names)})")
            body += self._skipped_defaults()
        late = [slot for slot in self.slots if slot.waits_for_others]
        body += [line for slot in self.slots if slot not in late for line in slot.before]
        body += [line for slot in late for line in slot.before]
        return body + ["_arena = _rt.new_arena()"] * self.needs_arena

    def _skipped_defaults(self) -> list[str]:
        """C++ can leave out only the last arguments, so fetch the defaults of any before them."""
        lines = []
        for number, slot in enumerate(self.optional):
            assert slot.argument is not None and slot.parameter.default is not None
            following = self.slots[self.slots.index(slot) + 1 :]
            if not following:
                continue
            name, value = slot.argument.name, f"_rt.no_default({slot.argument.name!r})"
            with self.context.attempt(None):
                value = self._default_value(slot)
            later = [_is_given(each.argument) for each in following if each not in self.optional]
            tests = " or ".join([f"_given > {number + 1}", *later])
            lines += [f"if {name} is {OMITTED} and ({tests}):", f"    {name} = {value}"]
            lines += [f"    _given = _builtins.max(_given, {number + 1})"] * bool(later)
        return lines

    def _default_value(self, slot: Slot) -> str:
        assert slot.parameter.default is not None
        type_ = slot.parameter.type
        if isinstance(type_, Reference) and (type_.rvalue or type_.target.const):
            type_ = type_.target.plain()
        converter = self.context.convert(type_, Use(to_native=False))
        value = f"[]() -> {type_} {{ return {slot.parameter.default.expression}; }}()"
        body = (f"return {converter.convert(value)};",)
        target = self.context.add(Shim(f"{self.spec.symbol}_{slot.word}", converter.word, (), body))
        return f"{converter.codec}.lift(_rt.checked({target}()))"

    def _shim(self) -> Shim:
        spec = self.spec
        words = [(ADDRESS, "object")] * bool(spec.receiver)
        words += [(slot.converter.word, slot.word) for slot in self.slots]
        words += [("int", "given")] * bool(self.optional) + [(ADDRESS, ARENA)] * self.needs_arena
        if spec.construction and spec.construction.subclass:
            words += [(ADDRESS, "token"), ("const char*", "active")]
        natives = [
            ((slot.kept and slot.converter.lasting) or slot.converter.native).replace(
                VALUE, slot.word
            )
            for slot in self.slots
        ]
        result = ADDRESS if spec.construction else self.result.word

        def finish(count: int) -> str:
            expression = spec.invoke(natives[:count])
            if result == "void":
                return f"return (void)({expression});" if count < len(natives) else f"{expression};"
            return f"return {expression if spec.construction else self.result.convert(expression)};"

        body = (
            [f"{Pointer(spec.receiver)} self = ({Pointer(spec.receiver)})object;"]
            if spec.receiver
            else []
        )
        for number, slot in enumerate(self.optional):
            body.append(f"if (given == {number}) {finish(self.slots.index(slot))}")
        is_macro = spec.source is not None and spec.source.kind == "macro"
        rule = (
            self.context.book.where(spec.source, "signature") if spec.source and is_macro else None
        )
        return Shim(spec.symbol, result, tuple(words), (*body, finish(len(natives))), rule)

    def _lenders(self) -> str:
        """What a result may point into."""
        names = [
            slot.argument.name if slot.is_object else slot.passed
            for slot in self.slots
            if slot.argument
            and slot.converter.refers
            and (slot.is_object or not slot.converter.settles)
        ]
        if not self.spec.receiver:
            return _tuple(names)
        if names and self._gives_address():
            return f"_rt.lenders(self, _result, {', '.join(names)})"
        return _tuple(["self"])

    def _gives_address(self) -> bool:
        return isinstance(self.spec.result, Pointer | Reference) and self.result.word == ADDRESS

    def _settlements(self) -> list[str]:
        objects = [slot.argument.name for slot in self.slots if slot.is_object and slot.argument]
        lenders = _tuple(["self"] if self.spec.receiver else objects)
        lines = []
        for place, slot in enumerate(self.slots):
            if slot.converter.settles:
                value = slot.argument.name if slot.argument and not slot.result else f"_{place}_ref"
                lines.append(f"{slot.converter.codec}.settle({value}, _{place}, {lenders})")
        return lines

    def _kept_words(self) -> list[str]:
        kept = [slot.passed for slot in self.slots if slot.kept]
        return kept + ["_arena"] * self.needs_arena

    def _construct(self, body: list[str], construction: Construction) -> str:
        subclass = construction.subclass
        options = ["link=_link", f"free={subclass.free}"] if subclass else []
        bound = self.context.record(construction.record.key)
        listed = ", ".join([construction.this, "_result", *self._kept_words(), *options])
        verb = "construct" if subclass or self._kept_words() else "start"
        body.append(f"{bound.runtime}.{verb}({listed})")
        if construction.copies and bound.has(Trait.HOLDS_POINTER) and self.slots[0].argument:
            body.append(f"_rt.copied(self, {self.slots[0].argument.name})")
        return "None"

    def _lifted(self, result: Converter) -> str:
        if result.shortcut:
            return result.shortcut.format("_result")
        if self.spec.copies and result.refers:
            return f"_rt.copied({result.codec}.lift(_result), self)"
        return f"{result.codec}.lift(_result{f', {self._lenders()}' if result.refers else ''})"

    def _finish(self, body: list[str]) -> str:
        spec, result = self.spec, self.result
        failed = f"{result.codec}.abandon(_result)" if result.owns else "_rt.raise_pending()"
        body += ["if _pending:", f"    {failed}"]
        results = [] if result.word == "void" else [(self._lifted(result), result.annotation)]
        keeps_receiver = spec.receiver and any(name in RECEIVER for name in self.effects.keep_alive)
        kept = self._kept_words()
        if results and (kept or keeps_receiver or self.effects.raises):
            body.append(f"_value = {results[0][0]}")
            results = [("_value", result.annotation)]
        if raises := self.effects.raises:
            body.append(status_check(self.context, spec, self.slots, result, raises))
            results = results if len(raises.ok) > 1 else []
        results += [slot.result for slot in self.slots if slot.result]
        expressions = [expression for expression, _ in results]
        if keeps_receiver:
            body.append(f"_rt.keep_with([{', '.join(expressions)}], _self)")
        if kept:
            others = [
                s.argument.name for s in self.slots if s.is_object and s.argument and not s.kept
            ]
            holders = ["self"] if spec.receiver else [*expressions, *others]
            body.append(f"_rt.keep_with([{', '.join(holders)}], {', '.join(kept)})")
        if spec.returns_self:
            body.append("return self")
            return "_typing.Self"
        if results:
            body.append(f"return {', '.join(expressions)}")
        annotations = [annotation for _, annotation in results] or ["None"]
        return annotations[0] if len(annotations) == 1 else f"tuple[{', '.join(annotations)}]"

    def _variadic(self) -> Wrapper:
        converters = [self.result, *(slot.converter for slot in self.slots)]
        if not all(each.direct for each in converters):
            raise UnsupportedError("a variadic function that takes or returns a struct by value")
        address = (f"return ({ADDRESS})&{self.spec.invoke([]).removesuffix('()')};",)
        target = self.context.add(Shim(self.spec.symbol, ADDRESS, (), address))
        words = [each.word.replace("BINDGEN_BOOL", "_Bool") for each in converters]
        ctype = f"{words[0]} (*)({', '.join([*words[1:], '...'])})"
        passed = _tuple([slot.passed for slot in self.slots])
        body = [
            *self._before(),
            f"_result = _rt.call_variadic({target}(), {ctype!r}, {passed}, _rest)",
        ]
        body += self._settlements()
        returns = self._finish(body)
        return Wrapper("", (*self._arguments(), Argument("*_rest", "object")), returns, tuple(body))

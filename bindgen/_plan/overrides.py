"""The C++ subclass through which a Python subclass overrides virtual methods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._converters.base import ADDRESS, PASSED, UnsupportedError, call
from .._converters.callbacks import Incoming, incoming
from .._model.declarations import Declaration, Function, Record, Trait
from .._model.types import (
    Pointer,
    RecordType,
    Reference,
    Scalar,
    Signature,
    Standard,
    Type,
    referent,
)
from .arguments import RESULT, Roles
from .buffer_rules import buffer_codec
from .context import Context
from .output import Shim, Support
from .spec import Subclass


def _virtual_methods(
    context: Context, record: Record, members: Mapping[str, Sequence[Declaration]]
) -> list[Function]:
    """The final overrider of each virtual method."""
    found: dict[object, Function] = {}
    lineage = [record, *context.model.ancestors(record)]
    for each in sorted(lineage, key=lambda base: -len(context.model.ancestors(base))):
        for method in members.get(each.key, ()):
            if isinstance(method, Function) and method.virtual:
                key = method.name, tuple(p.type for p in method.parameters), method.const
                found.setdefault(key, method)
    return list(found.values())


def _passed_on(context: Context, type_: Type, name: str) -> str:
    """The C++ implementation may still need the argument, so move only what cannot be copied."""
    if isinstance(type_, Reference):
        return f"std::move({name})" if type_.rvalue else name
    move_only = any(
        (isinstance(part, Standard) and part.template == "unique_ptr")
        or (
            isinstance(part, RecordType)
            and Trait.COPYABLE not in context.model.records[part.key].traits
        )
        for part in type_.walk()
    )
    return f"std::move({name})" if move_only else name


def _follow_rules(
    context: Context, method: Function, passed: list[str]
) -> tuple[Incoming, list[str]]:
    """How Python is called, and with which expressions, under `owned` and `buffer` rules."""
    effects, types = context.book.of(method), [each.type for each in method.parameters]
    calls = incoming(Signature(method.result, tuple(types), method.variadic), context)
    result, target = calls.result, referent(method.result)
    if RESULT in effects.owned and result.wraps:
        unique = context.convert(
            Standard("unique_ptr", (target,), f"std::unique_ptr<{target}>"), PASSED.inner()
        )
        result = replace(unique, wire=f"bindgen::Surrendered<{unique.wire}>")
    sent = dict(enumerate(zip(calls.parameters, passed, strict=True)))
    for place, (length, _) in Roles(context, method, effects, method.parameters).buffers.items():
        pointer = types[place]
        if (
            isinstance(pointer, Pointer)
            and isinstance(types[length], Scalar)
            and not sent[place][0].wraps
        ):
            codec = context.codec(pointer, call("Span", buffer_codec(context, pointer)[0]))
            extent = replace(sent[place][0], codec=codec, wire="bindgen::Extent")
            sent[place] = extent, f"bindgen::Extent{{a{place}, size_t(a{length})}}"
            sent.pop(length, None)
    return Incoming(result, [each for each, _ in sent.values()]), [
        text for _, text in sent.values()
    ]


def _override(context: Context, method: Function, slot: int) -> tuple[list[str], str]:
    if method.final:
        raise UnsupportedError("it is final")
    if method.access == "private" and not method.pure:
        raise UnsupportedError("it is private, so a subclass could not fall back on it")
    types = tuple(parameter.type for parameter in method.parameters)
    declared = ", ".join(type_.declare(f"a{place}") for place, type_ in enumerate(types))
    passed = [_passed_on(context, type_, f"a{place}") for place, type_ in enumerate(types)]
    result = f"bindgen::Same<{method.result}>"
    own = f"this->bindgen::Same<{method.owner}>::{method.callee}({', '.join(passed)})"
    own = f"bindgen::zero<{result}>()" if method.pure else own
    qualifiers = f"{' const' * method.const}{method.ref_qualifier}{' noexcept' * method.noexcept}"
    head = (
        f"{method.name}({declared})"
        if method.name.startswith("operator ")
        else f"{result} {method.name}({declared})"
    )
    calls, sent = _follow_rules(context, method, passed)
    arguments = ", ".join(["bindgen_link.token()", str(slot), "own", *sent])
    lines = [
        f"  {head}{qualifiers} override {{",
        f"    auto own = [&]() -> {result} {{ return {own}; }};",
        f"    if (!bindgen_link.overrides({slot})) return own();",
        f"    return {calls.caller(method.result)}::make({arguments});",
        "  }",
    ]
    return lines, f"_rt.Virtual({_name(context, method)!r}, {method.pure}, {calls.signature})"


def _name(context: Context, method: Function) -> str:
    home = context.layout.homes.get(id(method))
    return home.name if home else context.layout.speller.stem(method)


def plan_subclass(
    context: Context, record: Record, members: Mapping[str, Sequence[Declaration]]
) -> Subclass:
    book, flat = context.book, context.record(record.key).python
    if Trait.FINAL in record.traits or Trait.POLYMORPHIC not in record.traits:
        raise book.complain(record, "overridable", "it is final, or has no virtual methods")
    native, rule = f"bindgen_python_{flat}", book.where(record, "overridable")
    lines = [
        f"struct {native} final : bindgen::Same<{record.key}> {{",
        "  bindgen::Link bindgen_link;",
        "  template <class... Arguments>",
        f"  explicit {native}(Arguments&&... arguments)",
        f"      : bindgen::Same<{record.key}>(std::forward<Arguments>(arguments)...) {{}}",
    ]
    slots: list[str] = []
    closed: list[str] = []
    for method in _virtual_methods(context, record, members):
        try:
            text, slot = _override(context, method, len(slots))
        except UnsupportedError as reason:
            if method.pure:
                problem = f"Python cannot implement {method.name}: {reason}"
                raise book.complain(record, "overridable", problem) from None
            context.layout.notes[id(method)] = f"Python cannot override it: {reason}"
            closed.append(f"_rt.Virtual({_name(context, method)!r}, obstacle={str(reason)!r})")
            continue
        lines += text
        slots.append(slot)
    context.add(Support(native, (*lines, "};"), rule))
    listed = "".join(f"    {slot},\n" for slot in (*slots, *closed))
    context.plan.assignments.append(f"_virtuals_{flat.rstrip('_')}_list = [\n{listed}]")
    free = None
    if Trait.VIRTUAL_DESTRUCTOR | Trait.DESTRUCTIBLE not in record.traits:
        body = (f"delete static_cast<{native}*>(({record.key}*)object);",)
        free = context.add(Shim(f"{native}_destroy", "void", ((ADDRESS, "object"),), body, rule))
    return Subclass(native, f"_virtuals_{flat.rstrip('_')}_list", free)

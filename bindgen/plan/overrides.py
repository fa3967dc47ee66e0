"""The C++ subclass through which a Python subclass overrides virtual methods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..converters.base import ADDRESS, UnsupportedError
from ..converters.callbacks import incoming
from ..model.declarations import Declaration, Function, Record, Trait
from ..model.types import RecordType, Reference, Signature, Standard, Type
from .context import Context
from .output import Shim, Support


@dataclass(frozen=True)
class Subclass:
    native: str
    # The Python list that describes its slots.
    virtuals: str
    # Destroys it, if the base's destructor would not.
    free: str | None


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
    # A private method's own implementation cannot be called, so it cannot be left as it is.
    return [m for m in found.values() if not m.final and (m.pure or m.access != "private")]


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


def _override(context: Context, method: Function, slot: int) -> tuple[list[str], str]:
    types = tuple(parameter.type for parameter in method.parameters)
    calls = incoming(Signature(method.result, types, method.variadic), context)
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
    arguments = ", ".join(["bindgen_link.token()", str(slot), "own", *passed])
    lines = [
        f"  {head}{qualifiers} override {{",
        f"    auto own = [&]() -> {result} {{ return {own}; }};",
        f"    if (!bindgen_link.overrides({slot})) return own();",
        f"    return {calls.caller(method.result)}::make({arguments});",
        "  }",
    ]
    home = context.layout.homes.get(id(method))
    name = home.name if home else context.layout.spell(method)
    return lines, f"_rt.Virtual({name!r}, {method.pure}, {calls.signature})"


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
    for method in _virtual_methods(context, record, members):
        try:
            text, slot = _override(context, method, len(slots))
        except UnsupportedError as reason:
            if method.pure:
                problem = f"Python cannot implement {method.name}: {reason}"
                raise book.complain(record, "overridable", problem) from None
            context.layout.notes[id(method)] = f"Python cannot override it: {reason}"
            continue
        lines += text
        slots.append(slot)
    context.add(Support(native, (*lines, "};"), rule))
    listed = "".join(f"    {slot},\n" for slot in slots)
    context.plan.assignments.append(f"_virtuals_{flat.rstrip('_')}_list = [\n{listed}]")
    free = None
    if Trait.VIRTUAL_DESTRUCTOR | Trait.DESTRUCTIBLE not in record.traits:
        body = (f"delete static_cast<{native}*>(({record.key}*)object);",)
        free = context.add(Shim(f"{native}_destroy", "void", ((ADDRESS, "object"),), body, rule))
    return Subclass(native, f"_virtuals_{flat.rstrip('_')}_list", free)

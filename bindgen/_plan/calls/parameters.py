"""Plans each native parameter of a call: what Python supplies, and what the shim makes of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._contracts.contract import Origin, ParameterContract
from ..._converters import forms
from ..._converters.annotations import without_none
from ..._converters.base import PASSED, Converter, UnsupportedError, Use
from ..._converters.native import ContextWord, step
from ..._model.declarations import Default, Parameter
from ..._model.frozen import replace
from ..._model.types import (
    EnumType,
    Pointer,
    RecordType,
    Reference,
    Scalar,
    Type,
    Void,
    referent,
    standard,
)
from ..context import Context
from ..names import naming
from ..nodes.calls import Argument, CallParameter, Role
from ..nodes.values import EnumValue, Literal, NativeDefault, Value
from .spec import CallSpec


@dataclass
class Draft:
    """A native parameter, while its plan may still change."""

    native: Parameter
    facts: ParameterContract
    use: Use
    converter: Converter
    name: str
    plan: CallParameter

    def change(self, **changes: object) -> None:
        self.plan = replace(self.plan, **changes)  # type: ignore[arg-type]

    def hide(self) -> None:
        """Python neither passes it nor gets it."""
        self.change(role=Role.SCRATCH, form=None, argument=None, returns=None)
        self.change(settles=False, kept=False, releases=False)


def python_names(parameters: Sequence[Parameter], taken: Sequence[str], pep8: bool) -> list[str]:
    names, chosen = naming.Names(taken), {}
    # A name that the header gives comes before one that had to be changed or made up.
    for place, parameter in sorted(
        enumerate(parameters),
        key=lambda each: (not each[1].name[:1].isalpha(), not naming.is_python_name(each[1].name)),
    ):
        name = parameter.name.lstrip("_") if parameter.name.startswith("__") else parameter.name
        name = naming.snake_case(name) if pep8 else name
        name = naming.identifier(name) if name[:1].isalpha() or name[:1] == "_" else f"arg{place}"
        chosen[place] = names.claim(name, f"{name}_")
    return [chosen[place] for place in range(len(parameters))]


def python_value(context: Context, type_: Type, value: float | bytes) -> Value:
    """A native constant, as Python is to see it."""
    type_ = type_.target if isinstance(type_, Reference) else type_
    if isinstance(value, bytes):
        return Literal(value.decode("utf-8", "surrogateescape"))
    if isinstance(type_, EnumType) and (enum := context.enum(type_.key)):
        return EnumValue(enum, int(value))
    if isinstance(type_, Scalar) and type_.kind == "char":
        text = bytes([int(value) % 256]).decode("utf-8", "surrogateescape")
        return Literal(text if type_.size == 1 else chr(int(value)))
    kind = type_.kind if isinstance(type_, Scalar) else ""
    return Literal(bool(value) if kind == "bool" else float(value) if kind == "float" else value)


def _default(context: Context, type_: Type, default: Default | None, use: Use) -> Value | None:
    if default is None:
        return None
    if default.null and not use.nonnull:
        return Literal(None)
    if default.null or default.value is None:
        return NativeDefault()
    return python_value(context, type_, default.value)


def owning_use(use: Use, spec: CallSpec, owned: object) -> Use:
    """`owned` is the fact that the caller owns what comes back, if it does."""
    contract = spec.contract
    use = replace(use, as_bytes=bool(contract.as_bytes))
    if not owned:
        return use
    rule = getattr(contract.free or owned, "rule", None)
    free = contract.free.value if contract.free else None
    return replace(use, owned=True, free=free, rule=rule, context=tuple(_context_words(spec)))


def carrying_use(use: Use, facts: ParameterContract) -> Use:
    """For a callback or its user data."""
    if not (facts.user_data or facts.omits or facts.noreturn):
        return use
    return replace(
        use,
        user_data=bool(facts.user_data),
        hidden=facts.omits.value if facts.omits else None,
        noreturn=bool(facts.noreturn),
    )


def _context_words(spec: CallSpec) -> Iterator[ContextWord]:
    """The arguments that a `free` expression may mention: those that are whole in their words."""
    if spec.receiver and spec.receiver.type:
        yield ContextWord("self", Pointer(spec.receiver.type), 1)
    for place, each in enumerate(spec.parameters):
        target, word = referent(each.type), 1 + bool(spec.receiver) + place
        is_handle = isinstance(each.type, Pointer) and isinstance(target, RecordType | Void)
        is_whole = getattr(each.type, "kind", "") in ("signed", "unsigned", "bool")
        if is_handle or isinstance(each.type, EnumType) or is_whole:
            yield ContextWord(each.name or f"arg{place}", each.type.plain(), word)


def draft_parameters(context: Context, spec: CallSpec) -> list[Draft]:
    has_self = spec.receiver or spec.construction or spec.self_place is not None
    names = python_names(spec.parameters, ["self"] * bool(has_self), context.layout.pep8)
    if spec.self_place is not None:
        names[spec.self_place] = "self"
    lengths = {
        n: each.length.value for n, each in enumerate(spec.contract.parameters) if each.length
    }
    last_joined = max([-1, *lengths, *(each.place for each in lengths.values())])
    drafts: list[Draft] = []
    for place, (parameter, name) in enumerate(zip(spec.parameters, names, strict=True)):
        if place in lengths:
            parameter = replace(parameter, default=None)
        try:
            drafts.append(_draft(context, spec, place, parameter, name))
        except UnsupportedError as reason:
            if parameter.default is None or last_joined >= place:
                raise UnsupportedError(f"{name}: {reason}", harmless=reason.harmless) from None
            # C++ supplies this one, and those after it.
            break
    return drafts


def _surrendered(context: Context, type_: Type, use: Use) -> Converter | None:
    """A raw pointer whose object the library is to delete crosses as a `unique_ptr` does."""
    target = type_.target if isinstance(type_, Pointer) else None
    if not (context.cpp and isinstance(target, RecordType)) or context.default_free(target.key):
        return None
    unique = context.convert(standard("unique_ptr", target), use)
    return replace(unique, steps=(*unique.steps, step("function", "surrender")))


def _draft(context: Context, spec: CallSpec, place: int, parameter: Parameter, name: str) -> Draft:
    facts = spec.contract.parameters[place]
    is_ruled = facts.kept is not None and facts.kept.origin == Origin.RULE
    use = Use(True, nonnull=bool(facts.nonnull), bounded=bool(facts.scoped) or is_ruled)
    use = owning_use(carrying_use(use, facts), spec, facts.owned)
    converter = spec.converters.get(place) or context.convert(parameter.type, use)
    surrendered = facts.adopted and _surrendered(context, parameter.type, use)
    converter = surrendered or converter
    form = converter.value_form
    fits = (
        converter.refers or converter.lasting or (is_ruled and not isinstance(form, forms.Number))
    )
    if facts.kept and not fits:
        facts = replace(facts, kept=None)
    annotation = None if place == spec.self_place else converter.annotation
    plan = CallParameter(
        role=Role.IN,
        word=1 + bool(spec.receiver) + place,
        ctype=converter.word,
        form=form,
        argument=Argument(
            name, annotation, form, _default(context, parameter.type, parameter.default, use)
        ),
        native=parameter,
        place=place,
        steps=converter.steps,
        is_object=converter.is_object,
        settles=form.settles or converter.copies_back,
        hands_over=any(isinstance(each, forms.Unique) for each in form.walk()),
        releases=bool(facts.released or (facts.adopted and not surrendered)),
        kept=bool(facts.kept),
    )
    return Draft(parameter, facts, use, converter, name, plan)


def refuse_as_output(draft: Draft) -> UnsupportedError:
    return UnsupportedError(
        f"{draft.name} is {draft.native.type}, through which nothing can be returned"
    )


def make_output(context: Context, draft: Draft, *, takes_start: bool) -> None:
    """Makes a pointer or reference a result. If it `takes_start`, an argument fills it first."""
    target, form = referent(draft.native.type), draft.converter.form
    has_cell = isinstance(form, forms.PointerRef | forms.MessageRef) or (
        isinstance(form, forms.Buffer) and form.item is not None and form.length <= 1
    )
    if target is draft.native.type or target.const or not (has_cell or draft.converter.is_object):
        raise refuse_as_output(draft)
    returns = context.convert(target, replace(draft.use, to_native=False, nested=True)).annotation
    argument = None
    if takes_start:
        sent = context.convert(target, PASSED.inner())
        argument = Argument(draft.name, sent.annotation, sent.form)
    draft.change(
        role=Role.OUT if has_cell else Role.OUT_OBJECT,
        argument=argument,
        returns=without_none(returns) if draft.use.owned else returns,
        settles=False,
    )

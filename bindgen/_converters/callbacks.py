"""Function pointers and `std::function`."""

from __future__ import annotations

from dataclasses import field, replace

from .._model.frozen import frozen
from .._model.types import Pointer, RecordType, Reference, Signature, Standard, Type, Void, referent
from . import forms
from .annotations import ANY, OBJECT, Callable, FlatName, generic, optional
from .base import (
    PASSED,
    RETURNED,
    Catalogue,
    Converter,
    UnsupportedError,
    Use,
    addressed,
    packed,
    referenced,
)
from .native import ADDRESS, Helper, Wire, helper_symbol, needs_arena, step, wire
from .nd_arrays import updated_array, updated_view
from .variadic import LENT_VA_LIST, VA_LIST

_TO_CALLBACK = Use(to_native=False, nested=True)
_FROM_CALLBACK = Use(to_native=True, nested=True)


@frozen()
class Callback:
    """How native code calls a Python function of one signature."""

    result: Converter
    parameters: tuple[Converter, ...]

    @property
    def annotation(self) -> Callable:
        result = self.result.annotation if self.result.form else OBJECT
        return Callable(tuple(each.annotation for each in self.parameters), result)

    @property
    def form(self) -> forms.Signature:
        updated = (each for each in self.parameters if isinstance(each.form, forms.Updated))
        lasts = any(each.refers for each in (self.result, *updated))
        items = tuple(each.value_form for each in self.parameters)
        lends = any(each.refers for each in self.parameters)
        keeps = type(self.result.form) in (forms.Reference, forms.Pointer)
        return forms.Signature(items, self.result.form, lasts, lends, keeps)

    def caller(self, result: Type) -> Wire:
        return wire("Call", result, self.result.wire, *(each.wire for each in self.parameters))


@frozen()
class Adapter(Helper):
    """Gives a function with exactly this signature, which passes its arguments on as words."""

    words = (ADDRESS, ADDRESS)

    signature: Signature
    callback: Callback
    # For each of the callback's parameters, the native one. The variable arguments come last.
    places: tuple[int, ...]
    noreturn: bool


@frozen(kw_only=True)
class CallableClass(FlatName):
    """The class of the native functions of one type, which the planner gives a `__call__`."""

    type: Type = field(compare=False)
    signature: Signature = field(compare=False)


def _callable_class(type_: Type, signature: Signature, shown: str) -> CallableClass:
    name = helper_symbol("call", type_).removeprefix("bindgen")
    return CallableClass(name, shown=shown, type=type_, signature=signature)


def _is_copied(type_: Type, catalogue: Catalogue) -> bool:
    """Whether Python sees a copy of what a reference to `type_` refers to."""
    if isinstance(type_, RecordType):
        return catalogue.mapping(type_.key) is not None
    return not (isinstance(type_, Standard) and type_.template == "unique_ptr")


def message_callback(signature: Signature, catalogue: Catalogue) -> Callback:
    """For calls that arrive as one message: `std::function`s and overrides."""
    if signature.variadic:
        raise UnsupportedError("only a function pointer can pass Python C's variable arguments")
    parameters = tuple(_message_parameter(each, catalogue) for each in signature.parameters)
    returned = signature.result
    if isinstance(returned, Reference) and _is_copied(returned.target, catalogue):
        result = _reply(returned.target.plain(), catalogue)
        return Callback(replace(result, wire=wire("Lasting", result.wire)), parameters)
    return Callback(_reply(returned, catalogue), parameters)


def _reply(type_: Type, catalogue: Catalogue) -> Converter:
    reply = catalogue.convert(type_, _FROM_CALLBACK)
    if not needs_arena(reply.wire):
        return reply
    codec = Wire("WithArena", (reply.wire,))
    return replace(reply, wire=codec, steps=(step("function", "unpack", codec),), lasting=None)


def _message_parameter(type_: Type, catalogue: Catalogue) -> Converter:
    if view := updated_view(type_, catalogue):
        return view
    target = referent(type_)
    writable = isinstance(type_, Reference) and not type_.rvalue
    writable |= isinstance(type_, Pointer) and isinstance(target, Standard | RecordType)
    if target.const or not (writable and _is_copied(target, catalogue)):
        return catalogue.convert(type_, _TO_CALLBACK)
    sent = _reply(target, catalogue)
    if array := updated_array(type_, sent, catalogue):
        return array
    seen = catalogue.convert(target, replace(_TO_CALLBACK, stays=True))
    return replace(
        seen,
        annotation=generic("hints.Ref", seen.annotation),
        form=forms.Updated(seen.value_form, sent.value_form),
        wire=wire("Updated", seen.wire, sent.wire),
        refers=sent.refers,
    )


def _returned_annotation(signature: Signature, catalogue: Catalogue) -> Callable:
    try:
        parameters = tuple(catalogue.convert(p, PASSED).annotation for p in signature.parameters)
        result = catalogue.convert(signature.result, RETURNED).annotation
    except UnsupportedError:
        # It can only be passed back.
        return Callable(None, ANY)
    return Callable(None if signature.variadic else parameters, result)


def _word_parameter(type_: Type, catalogue: Catalogue) -> Converter:
    if type_ == VA_LIST:
        return LENT_VA_LIST
    return catalogue.convert(type_, replace(_TO_CALLBACK, user_data=type_ == Pointer(Void())))


def _adapter(signature: Signature, use: Use, catalogue: Catalogue) -> Adapter:
    result = _reply(signature.result, catalogue)
    if isinstance(signature.result, Reference):
        # A failed callback gives null, which a reference must not be.
        result = replace(result, direct=False)
    types = (*signature.parameters, *[VA_LIST] * signature.variadic)
    places = tuple(place for place in range(len(types)) if place != use.hidden)
    callback = Callback(result, tuple(_word_parameter(types[n], catalogue) for n in places))
    symbol = helper_symbol("adapt", f"{signature}{_variant(use)}")
    return Adapter(symbol, signature, callback, places, use.noreturn)


def _variant(use: Use) -> str:
    """What tells apart the adapters of one type."""
    return f" without {use.hidden}" * (use.hidden is not None) + " noreturn" * use.noreturn


def convert_function_pointer(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    signature = referent(type_)
    if not isinstance(signature, Signature) or signature is type_:
        return None
    pointer, nullable = Pointer(signature), isinstance(type_, Pointer) and not use.nonnull
    name = str(Pointer(replace(signature, noexcept=False)))
    if use.to_native:
        adapter = _adapter(signature, use, catalogue)
        annotation = adapter.callback.annotation
        if signature.variadic:
            annotation = replace(annotation, parameters=None)
        form = forms.FunctionPointer(
            name,
            adapter.callback.form,
            adapt=adapter,
            nullable=nullable,
            bounded=use.bounded,
            ctype=_variant(use) and name + _variant(use),
            noreturn=use.noreturn,
            is_variadic=signature.variadic,
        )
    else:
        annotation = _returned_annotation(signature, catalogue)
        kind = _callable_class(pointer, signature, name)
        form = forms.FunctionPointer(name, kind=kind, nullable=True)
    if isinstance(type_, Reference):
        converter = referenced(signature, use, annotation, form)
    else:
        converter = addressed(pointer, use, optional(annotation, nullable), form)
    return replace(converter, refers=use.bounded)


def convert_std_function(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    if not (isinstance(type_, Standard) and type_.template == "function"):
        return None
    bare, signature, nullable = type_.plain(), type_.arguments[0], not use.nonnull
    if not isinstance(signature, Signature):
        return None
    if use.to_native:
        callback = message_callback(signature, catalogue)
        form = forms.Function(callback.form, nullable=nullable)
        codec = wire("Function", bare, callback.caller(signature.result))
        return packed(use, optional(callback.annotation, nullable), form, codec)
    form = forms.Function(kind=_callable_class(bare, signature, "std::function"))
    annotation = optional(_returned_annotation(signature, catalogue), nullable)
    return packed(use, annotation, form, wire("Function", bare, wire("Void")), refers=True)

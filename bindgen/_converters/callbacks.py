"""Function pointers and `std::function`."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._model.types import Pointer, RecordType, Reference, Signature, Standard, Type, Void, referent
from .base import (
    Catalogue,
    Converter,
    UnsupportedError,
    Use,
    addressed,
    call,
    flag,
    optional,
    packed,
    referenced,
)

_TO_CALLBACK = Use(to_native=False, nested=True)
_FROM_CALLBACK = Use(to_native=True, nested=True)


@dataclass(frozen=True)
class Incoming:
    """How native code calls a Python function of one signature."""

    result: Converter
    parameters: list[Converter]

    @property
    def annotation(self) -> str:
        result = "object" if self.result.word == "void" else self.result.annotation
        return (
            f"_abc.Callable[[{', '.join(each.annotation for each in self.parameters)}], {result}]"
        )

    @property
    def signature(self) -> str:
        return call("Signature", self.result.codec, *(each.codec for each in self.parameters))

    def caller(self, result: Type) -> str:
        wires = [str(result), self.result.wire, *(each.wire for each in self.parameters)]
        return f"bindgen::Call<{', '.join(wires)}>"


def _is_copied(type_: Type, catalogue: Catalogue) -> bool:
    """Whether Python sees a copy of what a reference to `type_` refers to."""
    if isinstance(type_, RecordType):
        return catalogue.mapping(type_.key) is not None
    return not (isinstance(type_, Standard) and type_.template == "unique_ptr")


def incoming(signature: Signature, catalogue: Catalogue) -> Incoming:
    """For calls that arrive as one message: `std::function`s and overrides."""
    if signature.variadic:
        raise UnsupportedError("a Python function cannot take C's variable arguments")
    parameters = []
    for type_ in signature.parameters:
        target = referent(type_)
        writable = isinstance(type_, Reference) and not type_.rvalue and not target.const
        writable |= isinstance(type_, Pointer) and isinstance(target, Standard) and not target.const
        if writable and _is_copied(target, catalogue):
            seen = catalogue.convert(target, replace(_TO_CALLBACK, stays=True))
            sent = catalogue.convert(target, _FROM_CALLBACK)
            codec = catalogue.codec(type_, call("Updated", seen.codec, sent.codec))
            wire = f"bindgen::Updated<{seen.wire}, {sent.wire}>"
            parameters.append(
                replace(seen, annotation=f"_rt.Ref[{seen.annotation}]", codec=codec, wire=wire)
            )
        else:
            parameters.append(catalogue.convert(type_, _TO_CALLBACK))
    returned = signature.result
    if isinstance(returned, Reference) and _is_copied(returned.target, catalogue):
        result = catalogue.convert(returned.target.plain(), _FROM_CALLBACK)
        return Incoming(replace(result, wire=f"bindgen::Lasting<{result.wire}>"), parameters)
    return Incoming(catalogue.convert(returned, _FROM_CALLBACK), parameters)


def _outgoing_annotation(signature: Signature) -> str:
    return f"_abc.Callable[..., {'None' if isinstance(signature.result, Void) else '_typing.Any'}]"


def convert_function_pointer(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    signature = referent(type_)
    if not isinstance(signature, Signature) or signature is type_:
        return None
    pointer, nullable = Pointer(signature), isinstance(type_, Pointer) and not use.nonnull
    name = repr(str(Pointer(replace(signature, noexcept=False))))
    if use.to_native:
        if signature.variadic:
            raise UnsupportedError("a Python function cannot take C's variable arguments")
        calls = Incoming(
            catalogue.convert(signature.result, _FROM_CALLBACK),
            [catalogue.convert(each, _TO_CALLBACK) for each in signature.parameters],
        )
        if isinstance(signature.result, Reference):
            # A failed callback gives null, which a reference must not be.
            calls = replace(calls, result=replace(calls.result, direct=False))
        direct = all(each.direct for each in (calls.result, *calls.parameters))
        codec = call(
            "FunctionPointer",
            "_census",
            name,
            signature=calls.signature,
            adapt=None if direct else catalogue.adapter(signature, calls.result, calls.parameters),
            nullable=flag(nullable, True),
            bounded=flag(use.bounded),
        )
        annotation = calls.annotation
    else:
        codec = call(
            "FunctionPointer",
            "_census",
            name,
            caller=f"lambda: {catalogue.caller(pointer, signature)}",
        )
        annotation = _outgoing_annotation(signature)
    annotation = optional(annotation, nullable)
    if isinstance(type_, Reference):
        converter = referenced(catalogue, signature, use, annotation=annotation, codec=codec)
    else:
        converter = addressed(catalogue, pointer, use, annotation=annotation, codec=codec)
    return replace(converter, refers=use.bounded)


def convert_std_function(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    if not (isinstance(type_, Standard) and type_.template == "function"):
        return None
    plain, signature = type_.plain(), type_.arguments[0]
    if not isinstance(signature, Signature):
        return None
    if use.to_native:
        calls = incoming(signature, catalogue)
        codec = call("Function", signature=calls.signature, nullable=flag(not use.nonnull, True))
        annotation, caller = calls.annotation, calls.caller(signature.result)
    else:
        codec = call("Function", caller=f"lambda: {catalogue.caller(plain, signature)}")
        annotation, caller = _outgoing_annotation(signature), "void"
    return packed(
        catalogue,
        plain,
        use,
        annotation=optional(annotation, not use.nonnull),
        codec=codec,
        wire=f"bindgen::Function<{plain}, {caller}>",
        refers=not use.to_native,
    )

"""The bound functions that may be passed as function pointers, and so need their addresses."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from ..._converters import forms
from ..._converters.base import UnsupportedError
from ..._converters.native import helper_symbol
from ..._model.declarations import Function
from ..._model.types import Pointer, Signature
from ..context import Context
from ..nodes.package import FunctionAddress
from ..nodes.values import Method, Named


def plan_addresses(context: Context, bound: Iterable[tuple[Function, Method | Named]]) -> None:
    """Only those of a type that some parameter has, since each costs a shim."""
    wanted = {
        each.function_type
        for each in context.plan.forms
        if isinstance(each, forms.FunctionPointer) and each.signature
    }
    for function, value in bound if wanted else ():
        parameters = tuple(each.type.plain() for each in function.parameters)
        pointer = Pointer(Signature(function.result, parameters, function.variadic))
        if function.role not in ("function", "static") or str(pointer) not in wanted:
            continue
        callee = function.callee
        owner, name = (
            (value.owner, value.name) if isinstance(value, Method) else (None, value.name.name)
        )
        symbol = helper_symbol("address", f"{function.owner} {callee} {pointer}")
        address = FunctionAddress(symbol, function.owner, callee, pointer, owner, name)
        with suppress(UnsupportedError):
            context.check([address])
            context.commit_needs([address])
            context.plan.addresses.append(address)

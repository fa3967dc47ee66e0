"""The classes of the function pointers and `std::function`s that Python is given."""

from __future__ import annotations

from contextlib import suppress

from ..._contracts.inference import unruled_contract
from ..._converters.base import UnsupportedError
from ..._converters.callbacks import CallableClass
from ..._model.declarations import Parameter
from ..._model.types import Pointer
from ..calls.planner import plan_call
from ..calls.spec import CallSpec, Receiver
from ..context import Context
from ..nodes.calls import Definition
from ..nodes.classes import ClassPlan
from ..nodes.invocations import CallValue


def plan_callable_class(context: Context, kind: CallableClass) -> ClassPlan:
    python = ClassPlan(kind, (), kind.shown, root="NativeFunction", function_type=kind.shown)
    parameters = tuple(Parameter("", each) for each in kind.signature.parameters)
    spec = CallSpec(
        f"bindgen{kind.name}",
        CallValue(kind.type, isinstance(kind.type, Pointer)),
        parameters,
        kind.signature.result,
        unruled_contract(parameters),
        Receiver(kind, True, None),
    )
    with suppress(UnsupportedError):
        call = Definition(
            kind="method",
            calls=(plan_call(context, spec),),
            wrapper=f"_wrap{kind.name}",
            qualified="__call__",
            name="__call__",
            owner=kind,
        )
        python.members.append(context.commit(call))
    return python

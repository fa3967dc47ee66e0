"""Copies of native containers, which refuse the changes that the original would never see."""

from __future__ import annotations

import sys

from ..hints import Any, NoReturn
from ..process.call_sites import assigns_variable
from ..process.common import ConstError

_MUTATORS = {
    list: "append clear extend insert pop remove reverse sort __setitem__ __delitem__",
    dict: "clear pop popitem setdefault update __setitem__ __delitem__",
    set: "add clear discard pop remove update difference_update intersection_update "
    "symmetric_difference_update",
}
_OPERATORS = {list: "__iadd__ __imul__", dict: "__ior__", set: "__ior__ __iand__ __isub__ __ixor__"}


def _refuse_change(*_args: Any, **_kwargs: Any) -> NoReturn:
    raise ConstError(
        "this is a snapshot of a native container: assign the whole field, or change a copy()"
    )


def _augmented(base: Any, name: str) -> Any:
    """`obj.items += more` gives a new container, which Python then assigns to the field."""

    def operate(self: Any, other: Any) -> Any:
        if assigns_variable(sys._getframe().f_back):
            _refuse_change()
        return getattr(base(self), name)(other)

    return operate


def _snapshot_class(base: Any) -> type:
    members: dict[str, Any] = dict.fromkeys(_MUTATORS[base].split(), _refuse_change)
    members |= {name: _augmented(base, name) for name in _OPERATORS[base].split()}
    members["__reduce__"] = lambda self: (base, (base(self),))
    return type(base.__name__, (base,), members)


SNAPSHOTS = {base: _snapshot_class(base) for base in _MUTATORS}

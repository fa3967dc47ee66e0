"""Lets the interpreter finalise its modules, although native code holds some of their objects."""

from __future__ import annotations

import atexit
import gc
import sys
from types import ModuleType

from .hints import Any
from .lifetime import COUNTS_REFERENCES, forever, retained
from .storage import capi

# Containers of what native code may still use, or of what users have put into bound classes.
lasting: list[Any] = [retained]


@atexit.register
def _prepare_for_exit() -> None:
    """Destructors and threads may use what is lasting, so it must never be freed.

    A function in it refers to its module's globals, where an unflushed file may be. CPython
    empties those only if the module itself is still alive.
    """
    # It would also empty this package's modules, which destructors need, if it found them listed.
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__package__") == __package__:
            del sys.modules[name]
    roots = [each for each in (*lasting, forever.needs) if each]
    if roots and COUNTS_REFERENCES:
        capi().keep_forever((roots, _modules_reached_from(roots)))


def _modules_reached_from(roots: list[Any]) -> list[ModuleType]:
    modules = {
        id(vars(each)): each for each in list(sys.modules.values()) if type(each) is ModuleType
    }
    reached, seen, waiting = [], set(), [*roots]
    while waiting:
        current = waiting.pop()
        if id(current) in seen or isinstance(current, ModuleType):
            continue
        seen.add(id(current))
        if id(current) not in modules:
            waiting += filter(gc.is_tracked, gc.get_referents(current))
        elif _is_users(modules[id(current)].__name__):
            reached.append(modules[id(current)])
    return reached


def _is_users(name: str) -> bool:
    return name.partition(".")[0] not in sys.stdlib_module_names and not name.endswith("._bindings")

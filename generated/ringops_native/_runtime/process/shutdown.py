"""Lets the interpreter finalise its modules, although native code holds some of their objects."""

from __future__ import annotations

import atexit
import gc
import sys

from ..hints import TYPE_CHECKING, Any
from .extension import IS_CPYTHON, capi

if TYPE_CHECKING:
    from collections.abc import Callable

# Each gives what native code may still use, or what users have put into bound classes.
lasting: list[Callable[[], object]] = []
# To run once the program's own `atexit` functions have, while imports still work.
last_steps: list[Callable[[], object]] = []


class _AfterHandlers:
    """CPython lets go of the arguments of `atexit` functions only after it has called them all."""

    def __del__(self) -> None:
        # With a caller, this is `multiprocessing` clearing a child's handlers.
        if sys._getframe().f_back is None:
            _take_last_steps()
            _keep_what_is_lasting()


def _take_last_steps() -> None:
    for step in last_steps:
        step()


if IS_CPYTHON:
    atexit.register(id, _AfterHandlers())
else:
    atexit.register(_take_last_steps)


def _keep_what_is_lasting() -> None:
    """Destructors and threads may use what is lasting, so it must never be freed.

    A function in it refers to its module's globals, where an unflushed file may be. CPython
    empties those only if the module itself is still alive.
    """
    modules = {name: each for name, each in sys.modules.copy().items() if type(each) is type(sys)}
    ours = [name for name, module in modules.items() if _is_ours(vars(module))]
    roots = [each() for each in lasting]
    reached = _modules_reached_from(roots, {id(vars(each)): each for each in modules.values()})
    # CPython would also empty our own modules, which finalisers need, if it found them listed.
    capi().keep_forever((roots, reached, [sys.modules.pop(name) for name in ours]))


def _is_ours(namespace: dict[str, Any]) -> bool:
    name, runtime = str(namespace.get("__name__")), __name__.rsplit(".", 2)[0]
    if "_bg_package" in namespace:
        name = type(namespace["_bg_package"]).__module__
    return f"{name}.".startswith(f"{runtime}.")


def _modules_reached_from(roots: list[Any], by_globals: dict[int, Any]) -> list[Any]:
    reached, seen, waiting = [], set(), [*roots]
    while waiting:
        current = waiting.pop()
        if id(current) in seen or isinstance(current, type(sys)):
            continue
        seen.add(id(current))
        if id(current) not in by_globals:
            waiting += filter(gc.is_tracked, gc.get_referents(current))
        elif str(current.get("__name__")).partition(".")[0] not in sys.stdlib_module_names:
            reached.append(by_globals[id(current)])
    return reached

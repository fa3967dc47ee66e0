"""Ends what Python owns at exit, although native code still holds some of Python's objects.

A callback that native code keeps refers to its module's globals, so the interpreter would neither
finalise nor free anything in them. Nor may it free them, since a destructor may yet call back.
"""

from __future__ import annotations

import atexit
import gc
import sys
from gc import get_objects, get_referents
from io import IOBase

from ..hints import TYPE_CHECKING, Any
from .extension import IS_CPYTHON, capi, lib

if TYPE_CHECKING:
    from collections.abc import Callable

# Each gives what static objects need, or what users have put into bound classes.
lasting: list[Callable[[], object]] = []
# To run once the program's own `atexit` functions have, while imports still work.
last_steps: list[Callable[[], object]] = [lib.bindgen_close_callbacks]


class _AfterHandlers:
    """CPython lets go of the arguments of `atexit` functions only after it has called them all."""

    def __del__(self) -> None:
        # With a caller, this is `multiprocessing` clearing a child's handlers.
        if sys._getframe().f_back is None:
            for step in last_steps:
                step()
            _prepare_finalisation()


class _Callbacks:
    """Takes over the references that native code has, and becomes garbage with the modules.

    So the collector runs the finalisers of all that they refer to. It then finds this object
    revived, and frees none of that.
    """

    def __init__(self) -> None:
        self._keep_forever = capi().keep_forever
        self._references = capi().begin_exit(self)

    def __del__(self) -> None:
        self._keep_forever(self)


class _Sweep:
    """Goes with `sys`, the last module. It ends the objects and files that have survived."""

    def __init__(self, storage: type, has_survivors: bool) -> None:
        self._storage, self._has_survivors, self._capi = storage, has_survivors, capi()
        # The collector would close a file's layers in any order, and so lose what they buffer.
        self._files = _open_files() if has_survivors else []

    def __del__(self) -> None:
        self._capi.release_waiting()
        if self._has_survivors:
            for each in get_referents(*get_objects()):
                if issubclass(type(each), self._storage) and type(each) is not self._storage:
                    each._bg_close()
            _finish_files(self._files)


def _open_files() -> list[Any]:
    everything = get_objects()
    kinds = {kind for kind in set(map(type, everything)) if IOBase.__base__ in kind.__mro__}
    return [each for each in everything if type(each) in kinds]


def _finish_files(files: list[Any]) -> None:
    """One that Python code defines, such as gzip's, may write its end only when it is closed."""
    wrapping = [each for each in files if type(each).__module__ not in ("_io", "io")]
    for step, listed in (("flush", files), ("close", wrapping), ("flush", files)):
        for file in listed:
            try:  # noqa: SIM105 (a finaliser cannot rely on `contextlib`)
                getattr(file, step)()
            except Exception:
                pass


def _prepare_finalisation() -> None:
    """A function in what is lasting refers to its module's globals too. CPython empties those only
    if the module itself is still alive."""
    modules = {name: each for name, each in sys.modules.copy().items() if type(each) is type(sys)}
    ours = [name for name, module in modules.items() if _is_ours(vars(module))]
    roots = [each() for each in lasting]
    reached = _modules_reached_from(roots, {id(vars(each)): each for each in modules.values()})
    has_survivors = bool(reached or capi().retained_tokens())
    # A name with one underscore is cleared before the standard streams are.
    setattr(sys, f"_exit_{__name__}", _Sweep(capi().runtime_objects()[0], has_survivors))
    # CPython would also empty our own modules, which finalisers need, if it found them listed.
    capi().keep_forever((roots, reached, [sys.modules.pop(name) for name in ours]))
    sys.modules[__name__] = _Callbacks()  # type: ignore[assignment]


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
            waiting += filter(gc.is_tracked, get_referents(current))
        elif str(current.get("__name__")).partition(".")[0] not in sys.stdlib_module_names:
            reached.append(by_globals[id(current)])
    return reached


def _end_on_pypy() -> None:
    """PyPy finalises nothing at exit, but does flush its files."""
    for step in last_steps:
        step()


if IS_CPYTHON:
    atexit.register(id, _AfterHandlers())
else:
    atexit.register(_end_on_pypy)

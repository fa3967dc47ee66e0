"""Python subclasses that override virtual methods.

Such an object is made as a generated C++ subclass, whose methods ask Python by slot number. The
Token that joins the two halves is their *link*. It refers to the Python half weakly, and strongly
only while native code owns the object.
"""

from __future__ import annotations

from _thread import get_ident
from weakref import ref

from ..codecs.callbacks import Signature
from ..hints import Any
from ..objects.classes import Class
from ..objects.storage import Token
from ..process.extension import lib


class Virtual:
    def __init__(
        self,
        name: str,
        pure: bool = False,
        signature: Signature | None = None,
        obstacle: str | None = None,
    ) -> None:
        """`obstacle` is why Python cannot override it, if it cannot."""
        self.name, self.pure, self.signature, self.obstacle = name, pure, signature, obstacle


def _is_overridden(wrapper: Any, kind: Class, name: str) -> bool:
    return getattr(type(wrapper), name, None) is not getattr(kind.python, name, None)


def overridden_slots(wrapper: Any, kind: Class) -> bytes:
    """A "1" for each slot that Python overrides."""
    virtuals = kind.virtuals
    defined = {each.name for each in virtuals if _is_overridden(wrapper, kind, each.name)}
    for each in virtuals:
        others = (other for other in virtuals if other.name == each.name)
        if each.name in defined and all(other.obstacle for other in others):
            raise TypeError(f"Python cannot override {each.name}: {each.obstacle}")
    if missing := {each.name for each in virtuals if each.pure} - defined:
        names = ", ".join(sorted(missing))
        raise TypeError(f"{type(wrapper).__qualname__} is abstract: it must define {names}")
    return b"".join(b"1" if each.name in defined else b"0" for each in virtuals)


def new_link(wrapper: Any, kind: Class) -> Token | None:
    """None for an object of the bound class itself, which needs no C++ subclass."""
    if type(wrapper) is kind.python:
        return None
    link = Token(lib.BINDGEN_LINK, ref(wrapper), kind.virtuals)
    if capi := kind.python._bg_package.capi:
        capi.count_callback(link)
    return link


def find_override(link: Token, slot: int) -> Any:
    """The Python method to call. None asks for the C++ implementation."""
    wrapper, virtual = link.target(), link.signature[slot]
    if link.bypassed.get(get_ident()) == virtual.name:
        end_bypass(link)
    elif wrapper is not None:
        return getattr(wrapper, virtual.name)
    if virtual.pure:
        raise NotImplementedError(f"{virtual.name} is pure virtual")
    return None


def bypass(link: Token | None, name: str) -> None:
    """A call of the bound method, as by `super()`, has passed over the override."""
    if link is not None:
        link.bypassed[get_ident()] = name


def end_bypass(link: Token | None) -> None:
    if link is not None:
        link.bypassed.pop(get_ident(), None)


def refuse_slicing(wrapper: Any) -> None:
    if wrapper._bg_link is not None:
        raise TypeError(f"C++ would copy a {type(wrapper).__qualname__} without its overrides")

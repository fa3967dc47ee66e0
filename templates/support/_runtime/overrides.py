"""Python subclasses that override virtual methods.

Such an object is made as a generated C++ subclass, whose methods ask Python by slot number.
"""

from __future__ import annotations

import sys
from _thread import get_ident
from weakref import ref

from .callbacks import Signature
from .census import Census, Ticket
from .codec import Message, Reader
from .lifetime import Hold, Token, retained
from .objects import Native

# The method for which each thread has asked for the C++ implementation, as `super()` does, and the
# code that asked. A request is left behind if that code then refuses an argument.
_bypassed: dict[int, tuple[int, str, object]] = {}


class Virtual:
    def __init__(
        self,
        name: str,
        pure: bool = False,
        signature: Signature | None = None,
        obstacle: str | None = None,
    ) -> None:
        """`obstacle` is why Python cannot override it, if it cannot."""
        self.name = name
        self.pure = pure
        self.signature = signature or Signature(None)
        self.obstacle = obstacle


class Overrides:
    """Connects one Python object to its C++ half. Only native ownership makes the link strong."""

    def __init__(self, wrapper: Native, virtuals: list[Virtual]) -> None:
        self.wrapper = ref(wrapper)
        self.virtuals = virtuals
        self.ticket: Ticket | None = None
        self.given: tuple[Native, Hold] | None = None
        self.last_replies: dict[int, Message | None] = {}
        defined = {each.name for each in virtuals if _is_overridden(type(wrapper), each.name)}
        self.active = b"".join(b"1" if each.name in defined else b"0" for each in virtuals)
        for each in virtuals:
            others = (other for other in virtuals if other.name == each.name)
            if each.name in defined and all(other.obstacle for other in others):
                raise TypeError(f"Python cannot override {each.name}: {each.obstacle}")
        missing = {each.name for each in virtuals if each.pure} - defined
        if missing:
            names = ", ".join(sorted(missing))
            raise TypeError(f"{type(wrapper).__qualname__} is abstract: it must define {names}")

    def invoke(self, slot: int, source: Reader) -> Message | None:
        """None asks for the C++ implementation."""
        wrapper, virtual = self.wrapper(), self.virtuals[slot]
        request = _bypassed.pop(get_ident(), None)
        # Past `hooks._invoke` is the Python code that called into C++.
        caller = request and getattr(sys._getframe(1).f_back, "f_code", None)
        if wrapper is None or request == (id(wrapper), virtual.name, caller):
            if virtual.pure:
                raise NotImplementedError(f"{virtual.name} is pure virtual")
            return None
        reply = virtual.signature.answer(getattr(wrapper, virtual.name), source)
        self.last_replies[slot] = virtual.signature.must_last(reply)
        return reply

    def give_away(self, wrapper: Native, hold: Hold) -> None:
        self.given = wrapper, hold
        if wrapper._bg_overrides:
            retained[wrapper._bg_overrides.number] = wrapper._bg_overrides

    def take_back(self) -> None:
        if self.given and (token := self.given[0]._bg_overrides):
            retained.pop(token.number, None)
        self.given = None

    def on_destroyed(self) -> None:
        if (wrapper := self.wrapper()) is not None:
            wrapper._bg_address = None
        self.given = self.ticket = None


def _is_overridden(python: type, name: str) -> bool:
    owner = next((base for base in python.__mro__ if name in vars(base)), None)
    return owner is not None and "_native_class" not in vars(owner)


def link_overrides(wrapper: Native, census: Census, virtuals: list[Virtual]) -> Token | None:
    """None for an object of the bound class itself, which needs no C++ subclass."""
    overrides = Overrides(wrapper, virtuals)
    if "_native_class" in vars(type(wrapper)):
        return None
    overrides.ticket = Ticket(census)
    return Token(overrides)


def link_words(link: Token | None) -> tuple[int, bytes]:
    """The token, and a "1" for each slot that Python overrides."""
    return (link.number, link.payload.active) if link else (0, b"")


def refuse_slicing(wrapper: Native) -> None:
    if getattr(wrapper, "_bg_overrides", None):
        raise TypeError(f"C++ would copy a {type(wrapper).__qualname__} without its overrides")


def bypass(wrapper: Native, name: str) -> None:
    """Reaching a wrapper's own method means that Python's, if any, has been passed over."""
    if _is_overridden(type(wrapper), name):
        _bypassed[get_ident()] = id(wrapper), name, sys._getframe(1).f_code

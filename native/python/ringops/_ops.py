"""Broadcast arithmetic and its backward passes, as users call them."""

# `_performed_by` gives the declarations here their bodies.
# mypy: disable-error-code="empty-body"

import functools
from collections.abc import Callable
from typing import TypeVar, cast

from ringops import _plain
from ringops._arrays import Array, Shape
from ringops._backward import Gradients
from ringops._devices import Stream
from ringops._forward import ADD, DIV, DIV_FLOOR, DIV_TRUNC, MUL, SUB

Declared = TypeVar("Declared", bound=Callable[..., Array])

_DIVISIONS = {
    None: _plain.arithmetic(DIV),
    "trunc": _plain.arithmetic(DIV_TRUNC),
    "floor": _plain.arithmetic(DIV_FLOOR),
}
_DIVISION_GRADIENTS = {None: _plain.gradients(DIV), "trunc": _plain.gradients(DIV_TRUNC)}


def _performed_by(function: Callable[..., Array]) -> Callable[[Declared], Declared]:
    """Gives `function` a declaration's name and text, which saves a call a frame."""

    def decorate(declared: Declared) -> Declared:
        return cast(Declared, functools.wraps(declared)(function))

    return decorate


@_performed_by(_plain.arithmetic(ADD))
def add(a: Array, b: Array, *, out: Array | None = None, stream: Stream | None = None) -> Array:
    """Returns a + b, with NumPy's broadcasting. Integers wrap.

    The operands share a dtype, or one is a Python number. `out` may overlap either. Work on a
    device is queued on `stream`, which for PyTorch and CuPy is by default their current one.
    """


@_performed_by(_plain.arithmetic(SUB))
def sub(a: Array, b: Array, *, out: Array | None = None, stream: Stream | None = None) -> Array:
    """Returns a - b. The arguments are as for `add`."""


@_performed_by(_plain.arithmetic(MUL))
def mul(a: Array, b: Array, *, out: Array | None = None, stream: Stream | None = None) -> Array:
    """Returns a * b. The arguments are as for `add`."""


def div(
    a: Array,
    b: Array,
    *,
    rounding: str | None = None,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """Returns a / b, which is float64 for integers. The other arguments are as for `add`.

    With `rounding` "trunc" or "floor", integers give their own dtype, and a zero divisor is a
    `ZeroDivisionError` on the CPU.
    """
    if (divide := _DIVISIONS.get(rounding)) is None:
        raise ValueError(f"unknown rounding {rounding!r}; expected None, 'trunc' or 'floor'")
    return divide(a, b, out=out, stream=stream)


@_performed_by(_plain.gradients(ADD))
def add_backward(
    dc: Array,
    a: Array | Shape,
    b: Array | Shape,
    *,
    out: Gradients | None = None,
    stream: Stream | None = None,
) -> Gradients:
    """Returns the gradients (da, db) of c = a + b, given the gradient `dc` of c.

    Each is `dc` summed over the axes along which its operand was stretched. Only the shapes of `a`
    and `b` matter, so they may be shapes. A gradient in `out` may be `dc` itself.
    """


@_performed_by(_plain.gradients(SUB))
def sub_backward(
    dc: Array,
    a: Array | Shape,
    b: Array | Shape,
    *,
    out: Gradients | None = None,
    stream: Stream | None = None,
) -> Gradients:
    """As `add_backward`, for c = a - b: the sums of dc and of -dc."""


@_performed_by(_plain.gradients(MUL))
def mul_backward(
    dc: Array, a: Array, b: Array, *, out: Gradients | None = None, stream: Stream | None = None
) -> Gradients:
    """Returns the gradients (da, db) of c = a * b, given the gradient `dc` of c.

    They are dc * b and dc * a, each summed over the axes along which its operand was stretched.
    """


def div_backward(
    dc: Array,
    a: Array,
    b: Array,
    *,
    rounding: str | None = None,
    out: Gradients | None = None,
    stream: Stream | None = None,
) -> Gradients:
    """As `mul_backward`, for c = a / b: the sums of dc / b and of -dc * c / b.

    Integers give float64, or with `rounding` "trunc" their own dtype, in which each step truncates.
    """
    if (differentiate := _DIVISION_GRADIENTS.get(rounding)) is None:
        raise ValueError(f"rounding is {rounding!r}; a backward pass takes None or 'trunc'")
    return differentiate(dc, a, b, out=out, stream=stream)

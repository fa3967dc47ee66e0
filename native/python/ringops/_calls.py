"""Calling the library on arrays, and wording what it or the bindings refuse."""

from collections.abc import Callable
from typing import NoReturn

from numpy import ndarray

from ringops._arrays import Array, adopt, native_dtype
from ringops._devices import device_of, export
from ringops._errors import reraise
from ringops._tagged import lend


def run(
    function: Callable[..., None],
    stream: int | None,
    inputs: dict[str, Array],
    outputs: dict[str, Array],
) -> None:
    """Calls an op on adopted arrays, by their names, and the stream that `stream_for` gave."""
    arrays = *inputs.values(), *outputs.values()
    try:
        if stream is None:
            function(*map(lend, arrays))
        else:
            function(*(a if device_of(a) is None else export(a, stream) for a in arrays), stream)
    except Exception as error:
        explain(error, inputs, outputs)


def explain(error: Exception, inputs: dict[str, Array], outputs: dict[str, Array]) -> NoReturn:
    """Raises the public form of an op's error. The bindings' own do not speak of its arguments."""
    try:
        for name, array in (inputs | outputs).items():
            if array is not None and name != "workspace":
                native_dtype(adopt(array, name).dtype)
    except TypeError as cause:
        raise cause from None
    for name, array in outputs.items():
        if type(array) is ndarray and not array.flags.writeable:
            raise ValueError(f"{name} is read-only") from None
    reraise(error)

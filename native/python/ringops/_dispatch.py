"""Makes a call of an op through PyTorch's operators if it has to be recorded, and otherwise not."""

from collections.abc import Sequence
from typing import Any

from ringops._arrays import NUMBERS, Array, adopt, dtype_name
from ringops._backward import Gradients, as_pair, backward
from ringops._devices import Stream, stream_for
from ringops._forward import DIV, MUL, forward
from ringops._reduce import Axis, reduce
from ringops._tensors import eagerly, is_traced, needs_gradient, require_no_gradient, tensors_among


def arithmetic(op: int, a: Array, b: Array, out: Array | None, stream: Stream | None) -> Array:
    if not _is_recorded((a, b), () if out is None else (out,), stream):
        return eagerly(forward, op, a, b, out, stream)
    if out is None:
        return autograd().arithmetic(op, a, b)
    return _write(out, autograd().arithmetic(op, a, b, out.dtype), "out")


def gradients(
    op: int, dc: Array, a: Array, b: Array, out: Gradients | None, stream: Stream | None
) -> Gradients:
    outputs = () if out is None else as_pair(out)
    if op == DIV and _are_integers((a, b)) and not _are_integers(outputs):
        dc, a, b = (
            arithmetic(DIV, x, 1, None, stream) if _are_integers([x]) else x for x in (dc, a, b)
        )
    if not _is_recorded((dc, a, b) if op >= MUL else (dc,), outputs, stream):
        return eagerly(backward, op, dc, a, b, out, stream)
    da, db = autograd().gradients(op, dc, a, b)
    return (da, db) if out is None else (_write(out[0], da, "da"), _write(out[1], db, "db"))


def reduction(
    x: Array,
    mode: str,
    axis: Axis,
    keepdims: bool,
    data_type: str,
    out: Array | None,
    workspace: Array | None,
    stream: Stream | None,
) -> Array:
    if not _is_recorded((x,), () if out is None else (out,), stream):
        return eagerly(reduce, x, mode, axis, keepdims, data_type, out, workspace, stream)
    if out is None:
        return autograd().reduce(x, mode, axis, keepdims, data_type)
    return _write(out, autograd().reduce(x, mode, axis, keepdims, data_type, out.dtype), "out")


def autograd() -> Any:
    """That module imports PyTorch, so it is loaded only once a tensor needs it."""
    import ringops._autograd  # The form with `from` takes longer.

    return ringops._autograd


def _is_recorded(inputs: Sequence[Array], outputs: Sequence[Array], stream: Stream | None) -> bool:
    tensors = tensors_among([*inputs, *outputs])
    if not tensors or not (is_traced(tensors) or needs_gradient(tensors)):
        return False
    if outputs:
        require_no_gradient(tensors, "a call with out=")
        if len(tensors_among(outputs)) != len(outputs):
            raise RuntimeError("a trace cannot record a call whose out is no tensor")
    if stream is not None:
        stream_for(tensors, stream, has_out=False)  # An operator runs on the current stream.
    return True


def _write(out: Array, result: Array, name: str) -> Array:
    if out.dtype != result.dtype:
        raise TypeError(f"{name} has dtype {out.dtype}; expected {result.dtype}")
    if out.shape != result.shape:
        raise ValueError(f"{name} has shape {tuple(out.shape)}; expected {tuple(result.shape)}")
    return out.copy_(result)


def _are_integers(values: Sequence[Array]) -> bool:
    """Whether there is an array among them, and each one holds integers."""
    arrays = [each for each in values if not isinstance(each, NUMBERS)]
    return bool(arrays) and all(map(_holds_integers, arrays))


def _holds_integers(array: Array) -> bool:
    if tensors_among([array]):
        return not (array.is_floating_point() or array.is_complex())
    return "int" in dtype_name(adopt(array, "an operand").dtype)

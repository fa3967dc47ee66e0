"""The collectives of `torch.distributed`, in terms of a group's.

Each function checks its tensors, and returns the call to make when the earlier ones have ended.
Only that call may read their elements.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
import torch.distributed as dist
from torch import Tensor

import ringops_native as native
from ringops._crossing import source, target
from ringops._group import Group
from ringops._member import Forms

Call: TypeAlias = Callable[[], object]

_OPS = {
    dist.ReduceOp.SUM: "sum",
    dist.ReduceOp.PREMUL_SUM: "sum",
    dist.ReduceOp.AVG: "mean",
    dist.ReduceOp.PRODUCT: "product",
    dist.ReduceOp.MIN: "min",
    dist.ReduceOp.MAX: "max",
    dist.ReduceOp.BAND: "bitwise_and",
    dist.ReduceOp.BOR: "bitwise_or",
    dist.ReduceOp.BXOR: "bitwise_xor",
}
_ALLGATHERV = native.allgatherv, native.iallgatherv
_ALLTOALLV = native.alltoallv, native.ialltoallv


class Reduction:
    """A ReduceOp, for values like those of `tensor`."""

    def __init__(self, op: Any, tensor: Tensor) -> None:
        kind = getattr(op, "op", op)
        if kind not in _OPS:
            raise ValueError(f"the ringops backend has no {kind}")
        self.name = _OPS[kind]
        self.factor = op.__getstate__()[1] if kind == dist.ReduceOp.PREMUL_SUM else None
        inexact = tensor.is_floating_point() or tensor.is_complex()
        if not inexact and (self.name == "mean" or self.factor is not None):
            raise TypeError(
                f"{kind} of {tensor.dtype} values would be truncated; convert them first"
            )

    def scaled(self, tensor: Tensor) -> Tensor:
        """A factor may be a tensor of one element, of any shape."""
        if self.factor is None:
            return tensor
        factor = self.factor.reshape(()) if isinstance(self.factor, Tensor) else self.factor
        return (tensor * factor).to(tensor.dtype)


def plain(tensor: Tensor, versioned: bool = False) -> Tensor:
    """Its memory, out of autograd's sight.

    As with Gloo, a call raises the version of a separate output, but not of one changed in place.
    """
    if hasattr(tensor, "trigger_wait"):  # The result of a functional collective.
        tensor = tensor.trigger_wait()
    return source(tensor.detach() if versioned else tensor.data, "each tensor")


def in_turn(calls: Sequence[Call]) -> Call:
    return calls[0] if len(calls) == 1 else lambda: [call() for call in calls]


def allreduce(group: Group, tensor: Tensor, op: Any) -> Call:
    reduction = Reduction(op, tensor)
    if tensor.is_sparse:
        return _sparse_allreduce(group, tensor, reduction)
    x = _bare(tensor)
    if reduction.factor is None:
        return lambda: group.allreduce(x, reduction.name)
    return lambda: group.allreduce(reduction.scaled(x), out=x)


def _sparse_allreduce(group: Group, tensor: Tensor, reduction: Reduction) -> Call:
    if reduction.name not in ("sum", "mean"):
        raise ValueError(f"sparse tensors have a sum and a mean, but no {reduction.name}")

    def call() -> None:
        own = reduction.scaled(tensor.detach()).coalesce()
        group.allreduce(own.values().new_empty(0, *own.shape))  # Compares the ranks' shapes.
        indices = torch.cat(group.allgatherv(own.indices().T)).T
        values = torch.cat(group.allgatherv(own.values()))
        total = torch.sparse_coo_tensor(
            indices, values, own.shape, check_invariants=True
        ).coalesce()
        with torch.no_grad():
            tensor.copy_(total / group.size if reduction.name == "mean" else total)

    return call


def reduce(group: Group, tensor: Tensor, op: Any, root: int) -> Call:
    reduction, x = Reduction(op, tensor), _bare(tensor)
    return lambda: _reduce_into(group, x, x, reduction, root)


def _reduce_into(group: Group, out: Tensor, x: Tensor, reduction: Reduction, root: int) -> None:
    values = reduction.scaled(x)
    if root == group.rank and values is not out:
        values = out.copy_(values.reshape(out.shape)).view(values.shape)
    group.reduce(values, reduction.name, root=root)


def broadcast(group: Group, tensor: Tensor, root: int) -> Call:
    x = _bare(tensor)
    return lambda: group.broadcast(x, root=root)


def allgather(group: Group, outputs: list[Tensor], tensor: Tensor) -> Call:
    # PyTorch knows every block's length, which spares the ranks telling each other.
    arrays = plain(tensor), [_written(block).squeeze() for block in outputs]
    return functools.partial(_native, group, _ALLGATHERV, arrays)


def all_gather_single(group: Group, output: Tensor, tensor: Tensor) -> Call:
    _require_rows(output, "output", tensor, group.size)
    x, out = _bare(tensor), plain(output, versioned=True)
    rows = out.view(group.size, *x.shape)
    return lambda: group.allgather(x, out=rows)


def reduce_scatter(group: Group, output: Tensor, inputs: list[Tensor], op: Any) -> Call:
    _require_one_each(group, inputs, "inputs")
    _require_like(inputs[group.rank], "this rank's input", output)
    reduction, out = Reduction(op, output), _written(output)
    shares = [_bare(share) for share in inputs]
    if len({(share.shape, share.dtype) for share in shares}) == 1:
        place = out.view(1, *shares[0].shape)
        return lambda: group.reduce_scatter(
            reduction.scaled(torch.stack(shares)), reduction.name, out=place
        )
    reduce_into = functools.partial(_reduce_into, group, out)
    return in_turn(
        [functools.partial(reduce_into, x, reduction, root) for root, x in enumerate(shares)]
    )


def reduce_scatter_single(group: Group, output: Tensor, tensor: Tensor, op: Any) -> Call:
    _require_rows(tensor, "input", output, group.size)
    reduction, x, out = Reduction(op, tensor), plain(tensor), plain(output, True).squeeze()
    return lambda: group.reduce_scatter(
        reduction.scaled(x).reshape(group.size, *out.shape), reduction.name, out=out[None]
    )


def gather(group: Group, outputs: list[Tensor], tensor: Tensor, root: int) -> Call:
    x = _bare(tensor)
    if root != group.rank:
        return lambda: group.gather(x, root=root)
    _require_one_each(group, outputs, "outputs")
    for block in outputs:
        _require_like(block, "an output", tensor)
    blocks = [plain(block, versioned=True) for block in outputs]

    def call() -> None:
        for block, row in zip(blocks, group.gather(x, root=root), strict=True):
            block.copy_(row.view(block.shape))

    return call


def scatter(group: Group, output: Tensor, inputs: list[Tensor], root: int) -> Call:
    out = _bare(output)
    if root != group.rank:
        return lambda: group.scatter(None, root=root, out=out)
    _require_one_each(group, inputs, "inputs")
    for block in inputs:
        _require_like(block, "an input", output)
    rows = list(map(plain, inputs))
    return lambda: group.scatter(
        torch.stack([row.reshape(out.shape) for row in rows]), root=root, out=out
    )


def alltoall(group: Group, outputs: list[Tensor], inputs: list[Tensor]) -> Call:
    arrays = list(map(plain, inputs)), list(map(_written, outputs))
    return functools.partial(_native, group, _ALLTOALLV, arrays)


def cut(tensor: Tensor, lengths: Sequence[int], size: int) -> list[Tensor]:
    """Along the first axis. With no lengths, into equal parts."""
    return list(plain(tensor, True).split(list(lengths) or [len(tensor) // size] * size))


def _bare(tensor: Tensor) -> Tensor:
    """Gloo's users let ranks differ in axes of length 1, which move no element."""
    return plain(tensor).squeeze()


def _written(tensor: Tensor) -> Tensor:
    return target(plain(tensor, versioned=True), "each output")


def _native(group: Group, forms: Forms, arrays: tuple[Any, ...]) -> None:
    try:
        group._call(forms, False, arrays, ())
    except BaseException as error:
        group._refuse(error)


def _match(a: Sequence[int], b: Sequence[int]) -> bool:
    """For equal counts: whether they differ only in axes of length 1, or one of them is flat."""
    left, right = ([extent for extent in shape if extent != 1] for shape in (a, b))
    return len(left) < 2 or len(right) < 2 or left == right


def _require_like(tensor: Tensor, name: str, like: Tensor) -> None:
    same = (tensor.dtype, tensor.numel()) == (like.dtype, like.numel())
    if not (same and _match(tensor.shape, like.shape)):
        raise RuntimeError(
            f"{name} has shape {tuple(tensor.shape)} and dtype {tensor.dtype}; "
            f"expected {tuple(like.shape)} and {like.dtype}"
        )


def _require_rows(whole: Tensor, name: str, part: Tensor, size: int) -> None:
    """`whole` is a `part` for each rank, stacked or joined along the first axis."""
    first, *rest = part.shape or (1,)
    joined = size * first, *rest
    fits = _match(whole.shape, joined) or _match(whole.shape, (size, first, *rest))
    if whole.numel() != size * part.numel() or not fits:
        raise RuntimeError(f"the {name} has shape {tuple(whole.shape)}; expected {joined}")


def _require_one_each(group: Group, tensors: list[Tensor], name: str) -> None:
    if len(tensors) != group.size:
        raise RuntimeError(f"got {len(tensors)} {name}; expected {group.size}, one for each rank")

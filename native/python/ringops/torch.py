"""Importing this module registers the `torch.distributed` backend "ringops"."""

import functools
from collections import defaultdict, deque
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeAlias

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

import ringops_native as native
from ringops._arrays import adopt
from ringops._crossing import move
from ringops._custom import ReductionFunction
from ringops._errors import reraise
from ringops._group import Group, Op
from ringops._join import join_through
from ringops._torch_store import TorchStore

__all__: list[str] = []

_Method: TypeAlias = Callable[..., "_Work"]

_OPS: dict[Any, Op] = {
    dist.ReduceOp.SUM: "sum",
    dist.ReduceOp.AVG: "mean",
    dist.ReduceOp.PRODUCT: "product",
    dist.ReduceOp.MIN: "min",
    dist.ReduceOp.MAX: "max",
    dist.ReduceOp.BAND: ReductionFunction(np.ndarray.__iand__),
    dist.ReduceOp.BOR: ReductionFunction(np.ndarray.__ior__),
    dist.ReduceOp.BXOR: ReductionFunction(np.ndarray.__ixor__),
}


class _Work(dist.Work):  # type: ignore[misc]
    """A call that has finished."""

    def __init__(self, result: list[Any]) -> None:
        super().__init__()
        self._result = result

    def wait(self, timeout: timedelta | None = None) -> bool:
        return True

    def is_completed(self) -> bool:
        return True

    def result(self) -> list[Any]:
        self.wait()
        return self._result

    def get_future(self) -> Any:
        future = torch.futures.Future()
        future.set_result(self.result())
        return future


class _Receive(_Work):
    """Deferred until it is awaited, so that two ranks can each start one before they send."""

    def __init__(
        self, tensors: list[Tensor], group: Group, src: int, tag: int, queue: deque["_Receive"]
    ) -> None:
        super().__init__(tensors)
        self._group, self._src, self._tag = group, src, tag
        self._queue = queue  # The unfinished receives with this source and tag, oldest first.
        self._done = False
        queue.append(self)

    def wait(self, timeout: timedelta | None = None) -> bool:
        while not self._done:
            self._finish_oldest()
        return True

    def is_completed(self) -> bool:
        place = self._group._context, self._src, self._tag
        try:
            while not self._done and native._detail.recv_would_start(*place):
                self._finish_oldest()
        except native.CollectiveError as error:
            reraise(error)
        return self._done

    def source_rank(self) -> int:
        return self._src

    _source_rank = source_rank

    def _finish_oldest(self) -> None:
        oldest = self._queue[0]
        for tensor in oldest._result:
            self._group.recv(tensor.data, self._src, tag=self._tag)
        oldest._done = True
        self._queue.popleft()


def _op_for(tensor: Tensor, options: Any) -> Op:
    kind = dist.ReduceOp.SUM if options is None else options.reduceOp.op
    # One that is not in the table is refused by the group.
    op = _OPS.get(kind) or str(kind)
    if tensor.is_complex() and op not in ("sum", "mean"):
        raise ValueError(f"complex tensors cannot be reduced with {kind}")
    return "max" if op == "sum" and tensor.dtype == torch.bool else op


def _numeric(tensor: Tensor) -> Tensor:
    tensor = tensor.data
    if tensor.is_complex():
        return torch.view_as_real(tensor)
    return tensor.view(torch.uint8) if tensor.dtype == torch.bool else tensor


def _adopt_all(tensors: list[Tensor]) -> list[Tensor]:
    return [adopt(tensor, "each tensor") for tensor in tensors]


def _collective(method: _Method) -> _Method:
    """Tells the other ranks if it fails, even before it has reached the group."""

    @functools.wraps(method)
    def call(self: "_ProcessGroup", *arguments: Any, **options: Any) -> _Work:
        try:
            with torch.no_grad():
                return method(self, *arguments, **options)
        except BaseException as error:
            self._group._give_up(error)

    return call


class _ProcessGroup(dist.ProcessGroup):  # type: ignore[misc]
    """Calls run on the caller's thread, so a fault is raised where the call was made."""

    def __init__(self, store: Any, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)
        self._group: Group = join_through(TorchStore(store), rank, size, timeout)
        self._store = store
        self._name = ""
        self._description = ""
        self._receives: dict[tuple[int, int], deque[_Receive]] = defaultdict(deque)

    def getBackendName(self) -> str:
        return "ringops"

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def get_group_store(self) -> Any:
        return self._store

    def shutdown(self) -> None:
        self._group.close()

    abort = shutdown

    def barrier(self, opts: Any = None) -> _Work:
        self._group.barrier()
        return _Work([])

    @_collective
    def allreduce(self, tensors: list[Tensor], opts: Any = None) -> _Work:
        for tensor in tensors:
            self._group.allreduce(_numeric(tensor), _op_for(tensor, opts))
        return _Work(tensors)

    allreduce_coalesced = allreduce

    @_collective
    def reduce(self, tensors: list[Tensor], opts: Any) -> _Work:
        for tensor in tensors:
            self._group.reduce(_numeric(tensor), _op_for(tensor, opts), root=opts.rootRank)
        return _Work(tensors)

    def broadcast(self, tensors: list[Tensor], opts: Any) -> _Work:
        for tensor in tensors:
            self._group.broadcast(tensor.data.squeeze(), root=opts.rootRank)
        return _Work(tensors)

    @_collective
    def allgather(
        self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Any = None
    ) -> _Work:
        for blocks, tensor in zip(outputs, inputs, strict=True):
            # PyTorch knows every block's length, which spares the ranks telling each other.
            arrays = adopt(tensor, "tensor"), _adopt_all(blocks)
            move(native.allgatherv, self._group._context, arrays, native.Algorithm.automatic)
        return _Work([block for blocks in outputs for block in blocks])

    @_collective
    def allgather_coalesced(
        self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Any = None
    ) -> _Work:
        """Here the outputs are listed by rank, and then by input."""
        return self.allgather(list(map(list, zip(*outputs, strict=True))), inputs)

    @_collective
    def all_gather_single(self, output: Tensor, tensor: Tensor, opts: Any = None) -> _Work:
        self._group.allgather(tensor, out=output.view(self._group.size, *tensor.shape))
        return _Work([output])

    @_collective
    def all_gather_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None
    ) -> _Work:
        for output, tensor in zip(outputs, inputs, strict=True):
            self.all_gather_single(output, tensor)
        return _Work(outputs)

    @_collective
    def reduce_scatter(
        self, outputs: list[Tensor], inputs: list[list[Tensor]], opts: Any = None
    ) -> _Work:
        for output, shares in zip(outputs, inputs, strict=True):
            if len({share.shape for share in shares}) == 1:
                self.reduce_scatter_single(output, torch.stack(shares), opts)
                continue
            for root, share in zip(range(self._group.size), shares, strict=True):
                values = output.detach().copy_(share) if root == self._group.rank else share
                self._group.reduce(_numeric(values), _op_for(share, opts), root=root)
        return _Work(outputs)

    @_collective
    def reduce_scatter_single(self, output: Tensor, tensor: Tensor, opts: Any = None) -> _Work:
        shares = _numeric(tensor.reshape(self._group.size, *output.shape))
        self._group.reduce_scatter(shares, _op_for(tensor, opts), out=_numeric(output)[None])
        return _Work([output])

    @_collective
    def reduce_scatter_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None
    ) -> _Work:
        for output, tensor in zip(outputs, inputs, strict=True):
            self.reduce_scatter_single(output, tensor, opts)
        return _Work(outputs)

    @_collective
    def gather(self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Any) -> _Work:
        gathered = self._group.gather(inputs[0], root=opts.rootRank)
        if gathered is None:
            return _Work([])
        for block, row in zip(outputs[0], gathered, strict=True):
            if (block.numel(), block.dtype) != (row.numel(), row.dtype):
                raise ValueError(
                    f"a buffer has shape {tuple(block.shape)} and dtype {block.dtype}; "
                    f"expected {tuple(row.shape)} and {row.dtype}"
                )
            block.detach().copy_(row)
        return _Work(outputs[0])

    @_collective
    def scatter(self, outputs: list[Tensor], inputs: list[list[Tensor]], opts: Any) -> _Work:
        rows = torch.stack(inputs[0]) if opts.rootRank == self._group.rank else None
        self._group.scatter(rows, root=opts.rootRank, out=outputs[0])
        return _Work(outputs)

    @_collective
    def alltoall(self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None) -> _Work:
        move(native.alltoallv, self._group._context, (_adopt_all(inputs), _adopt_all(outputs)))
        return _Work(outputs)

    @_collective
    def all_to_all_single(
        self,
        output: Tensor,
        tensor: Tensor,
        output_lengths: list[int],
        input_lengths: list[int],
        opts: Any = None,
    ) -> _Work:
        self.alltoall(self._cut(output, output_lengths), self._cut(tensor, input_lengths))
        return _Work([output])

    # The names that earlier versions of PyTorch call.
    _allgather_base = all_gather_single
    _reduce_scatter_base = reduce_scatter_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single

    def send(self, tensors: list[Tensor], dst: int, tag: int) -> _Work:
        for tensor in tensors:
            self._group.send(tensor.data, dst, tag=tag)
        return _Work(tensors)

    def recv(self, tensors: list[Tensor], src: int, tag: int) -> _Work:
        return _Receive(list(tensors), self._group, src, tag, self._receives[src, tag])

    def recv_anysource(self, tensors: list[Tensor], tag: int) -> _Work:
        raise NotImplementedError("the ringops backend needs the source rank of a receive")

    def _cut(self, tensor: Tensor, lengths: list[int]) -> list[Tensor]:
        size = self._group.size
        return list(tensor.detach().split(lengths or [len(tensor) // size] * size))


dist.Backend.register_backend("ringops", _ProcessGroup, devices=["cpu", "cuda"])

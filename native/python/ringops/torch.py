"""Importing this module registers the `torch.distributed` backend "ringops"."""

import functools
from collections import defaultdict, deque
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

import ringops_native as native
from ringops._arrays import adopt
from ringops._crossing import move
from ringops._custom import ReductionFunction
from ringops._group import Group, Op
from ringops._join import join_through
from ringops._torch_store import TorchStore

__all__: list[str] = []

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
    """A call that has finished, or a receive, which `complete` carries out when it is awaited."""

    def __init__(self, result: list[Any], complete: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        self._result = result
        self._complete = complete

    def wait(self, timeout: timedelta | None = None) -> bool:
        self._complete()
        return True

    def is_completed(self) -> bool:
        return self.wait()

    def result(self) -> list[Any]:
        self._complete()
        return self._result

    def get_future(self) -> Any:
        future = torch.futures.Future()
        future.set_result(self.result())
        return future


def _op_for(tensor: Tensor, options: Any) -> Op:
    kind = dist.ReduceOp.SUM if options is None else options.reduceOp.op
    # One that is not in the table is refused by the group, which also tells the other ranks.
    op = _OPS.get(kind) or str(kind)
    return "max" if op == "sum" and tensor.dtype == torch.bool else op


def _numeric(tensor: Tensor) -> Tensor:
    return tensor.view(torch.uint8) if tensor.dtype == torch.bool else tensor


class _ProcessGroup(dist.ProcessGroup):  # type: ignore[misc]
    """Calls run on the caller's thread, so a fault is raised where the call was made."""

    def __init__(self, store: Any, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)
        self._group: Group = join_through(TorchStore(store), rank, size, timeout)
        self._store = store
        self._name = ""
        self._description = ""
        self._receives: dict[tuple[int, int], deque[list[Tensor]]] = defaultdict(deque)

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

    def shutdown(self) -> None:
        self._group.close()

    abort = shutdown

    def barrier(self, opts: Any = None) -> _Work:
        self._group.barrier()
        return _Work([])

    def allreduce(self, tensors: list[Tensor], opts: Any = None) -> _Work:
        for tensor in tensors:
            self._group.allreduce(_numeric(tensor), _op_for(tensor, opts))
        return _Work(tensors)

    allreduce_coalesced = allreduce

    def reduce(self, tensors: list[Tensor], opts: Any) -> _Work:
        for tensor in tensors:
            self._group.reduce(_numeric(tensor), _op_for(tensor, opts), root=opts.rootRank)
        return _Work(tensors)

    def broadcast(self, tensors: list[Tensor], opts: Any) -> _Work:
        for tensor in tensors:
            self._group.broadcast(tensor, root=opts.rootRank)
        return _Work(tensors)

    def allgather(
        self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Any = None
    ) -> _Work:
        for blocks, tensor in zip(outputs, inputs, strict=True):
            self._fill(native.allgatherv, tensor, blocks, native.Algorithm.automatic)
        return _Work([block for blocks in outputs for block in blocks])

    def all_gather_single(self, output: Tensor, tensor: Tensor, opts: Any = None) -> _Work:
        self._group.allgather(tensor, out=output.view(self._group.size, *tensor.shape))
        return _Work([output])

    def all_gather_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None
    ) -> _Work:
        for output, tensor in zip(outputs, inputs, strict=True):
            self.all_gather_single(output, tensor)
        return _Work(outputs)

    def reduce_scatter(
        self, outputs: list[Tensor], inputs: list[list[Tensor]], opts: Any = None
    ) -> _Work:
        return self.reduce_scatter_single_coalesced(outputs, list(map(torch.stack, inputs)), opts)

    def reduce_scatter_single(self, output: Tensor, tensor: Tensor, opts: Any = None) -> _Work:
        shares = _numeric(tensor).reshape(self._group.size, *output.shape)
        self._group.reduce_scatter(shares, _op_for(tensor, opts), out=_numeric(output)[None])
        return _Work([output])

    def reduce_scatter_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None
    ) -> _Work:
        for output, tensor in zip(outputs, inputs, strict=True):
            self.reduce_scatter_single(output, tensor, opts)
        return _Work(outputs)

    def gather(self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Any) -> _Work:
        gathered = self._group.gather(inputs[0], root=opts.rootRank)
        if gathered is None:
            return _Work([])
        for block, row in zip(outputs[0], gathered, strict=True):
            block.detach().copy_(row)
        return _Work(outputs[0])

    def scatter(self, outputs: list[Tensor], inputs: list[list[Tensor]], opts: Any) -> _Work:
        rows = torch.stack(inputs[0]) if opts.rootRank == self._group.rank else None
        self._group.scatter(rows, root=opts.rootRank, out=outputs[0])
        return _Work(outputs)

    def alltoall(self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None) -> _Work:
        self._fill(native.alltoallv, inputs, outputs)
        return _Work(outputs)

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
            self._group.send(tensor, dst, tag=tag)
        return _Work(tensors)

    def recv(self, tensors: list[Tensor], src: int, tag: int) -> _Work:
        """Deferred, so that two ranks can each start a receive before they send."""
        self._receives[src, tag].append(tensors := list(tensors))
        return _Work(tensors, functools.partial(self._receive_up_to, tensors, src, tag))

    def recv_anysource(self, tensors: list[Tensor], tag: int) -> _Work:
        raise NotImplementedError("the ringops backend needs the source rank of a receive")

    def _receive_up_to(self, tensors: list[Tensor], src: int, tag: int) -> None:
        queue = self._receives[src, tag]
        while any(waiting is tensors for waiting in queue):
            for tensor in queue[0]:
                self._group.recv(tensor, src, tag=tag)
            queue.popleft()

    def _cut(self, tensor: Tensor, lengths: list[int]) -> list[Tensor]:
        size = self._group.size
        return list(tensor.detach().split(lengths or [len(tensor) // size] * size))

    def _fill(
        self, function: Callable[..., None], source: Any, blocks: list[Tensor], *options: object
    ) -> None:
        """PyTorch knows every block's length, which spares the ranks telling each other."""
        try:
            listed = isinstance(source, list)
            source = [adopt(x, "an input") for x in source] if listed else adopt(source, "tensor")
            outputs = [adopt(block, "an output") for block in blocks]
            move(function, self._group._context, (source,), (outputs,), *options)
        except BaseException as error:
            self._group._give_up(error)


dist.Backend.register_backend("ringops", _ProcessGroup, devices=["cpu", "cuda"])

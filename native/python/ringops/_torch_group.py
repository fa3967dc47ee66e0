"""The `torch.distributed` process group.

Most methods have two forms, as in PyTorch: lists of tensors and an options object, or bare tensors
and then the root, the op and the timeout. The parameters that differ between them are `*options`.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from ringops import _torch_calls as calls
from ringops._group import Group
from ringops._join import join_through
from ringops._member import reason_for
from ringops._received import Status
from ringops._torch_store import TorchStore
from ringops._torch_work import CollectiveWork, MessageWork, Queue, Work

_NO_TIMEOUT = timedelta(0)
_SHORTEST_TIMEOUT = timedelta(milliseconds=1)


class _Options:
    """What either form of a call says besides its tensors."""

    def __init__(self, options: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.root, self.op, self.timeout, self.blocking = 0, dist.ReduceOp.SUM, _NO_TIMEOUT, False
        if unknown := keywords.keys() - {"opts", "root", "op", "timeout"}:
            raise TypeError(f"unexpected keyword arguments: {', '.join(sorted(unknown))}")
        for option in (*options, *keywords.values()):
            if isinstance(option, timedelta):
                self.timeout = option
            elif isinstance(option, int):
                self.root = option
            elif hasattr(option, "timeout"):
                self.timeout, self.blocking = option.timeout, not getattr(option, "asyncOp", True)
                self.root = getattr(option, "rootRank", 0)
                self.op = getattr(option, "reduceOp", self.op)
            elif option is not None:
                self.op = option


def _listed(tensors: Any) -> Any:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _nested(tensors: Any) -> Any:
    """A list for each input, from that or from one list."""
    return [list(tensors)] if not tensors or isinstance(tensors[0], Tensor) else tensors


def _untraced(cls: Any) -> Any:
    """Makes each call on the group a graph break for `torch.compile`, as one on a C++ group is.

    `torch.compiler.disable` alone would import the compiler, which takes seconds.
    """

    def wrap(method: Callable[..., Work]) -> Callable[..., Work]:
        disabled = torch._disable_dynamo(method)

        @functools.wraps(method)
        def call(*arguments: Any, **keywords: Any) -> Work:
            return (disabled if "torch._dynamo" in sys.modules else method)(*arguments, **keywords)

        return call

    for name, member in list(vars(cls).items()):
        if getattr(member, "__annotations__", {}).get("return") is Work and name != "_start":
            setattr(cls, name, wrap(member))
    return cls


class _Backend:
    """What PyTorch asks of the object behind a process group, which only C++ can really make."""

    supports_splitting = supports_coalescing = supports_time_estimate = False
    supports_shrinking = False

    def __init__(self, group: Group) -> None:
        self._set_default_timeout = self.set_timeout = group._context.set_timeout

    def supports_tensor_alloc(self, device: torch.device) -> bool:
        return False

    # `_set_pg_timeout` passes over any backend that it does not take for Gloo's or NCCL's.
    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return getattr(dist, "ProcessGroupGloo", _Backend)


@_untraced
class ProcessGroup(dist.ProcessGroup):  # type: ignore[misc]
    """A synchronous collective runs on the caller's thread, so its fault is raised by the call."""

    def __init__(self, store: Any, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)
        self._group: Group = join_through(TorchStore(store), rank, size, timeout)
        self._group._context.set_timeout(timeout)  # A group of one has joined nothing.
        self._queue = Queue()
        self._store = store
        self._name = self._description = ""

    def getBackendName(self) -> str:
        return "ringops"

    name = _get_backend_name = getBackendName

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

    @property
    def _device_types(self) -> list[torch.device]:
        return [torch.device("cpu"), torch.device("cuda")]

    def _get_backend(self, device: torch.device) -> _Backend:
        return _Backend(self._group)

    def _has_hooks(self) -> bool:
        return False

    def set_timeout(self, timeout: timedelta) -> None:
        self._group._context.set_timeout(timeout)

    def shutdown(self) -> None:
        self._queue.stop(None)
        self._group.close()

    def abort(self) -> None:
        self._group.close()
        self._queue.stop(None)

    def _start_coalescing(self, device: torch.device) -> None:
        """Each call is queued as it is made."""

    def _end_coalescing(self, device: torch.device) -> Work:
        return self._start("coalesced", [], (), {}, lambda _: [lambda: None])

    def barrier(self, *options: Any, **keywords: Any) -> Work:
        return self._start("barrier", [], options, keywords, lambda _: [self._group.barrier])

    def allreduce(self, tensors: Any, *options: Any, **keywords: Any) -> Work:
        tensors = _listed(tensors)

        def prepare(given: _Options) -> Iterable[calls.Call]:
            return (calls.allreduce(self._group, tensor, given.op) for tensor in tensors)

        return self._start("all_reduce", tensors, options, keywords, prepare)

    allreduce_coalesced = allreduce

    def reduce(self, tensors: Any, *options: Any, **keywords: Any) -> Work:
        tensors = _listed(tensors)

        def prepare(given: _Options) -> Iterable[calls.Call]:
            return (calls.reduce(self._group, tensor, given.op, given.root) for tensor in tensors)

        return self._start("reduce", tensors, options, keywords, prepare)

    def broadcast(self, tensors: Any, *options: Any, **keywords: Any) -> Work:
        tensors = _listed(tensors)

        def prepare(given: _Options) -> Iterable[calls.Call]:
            return (calls.broadcast(self._group, tensor, given.root) for tensor in tensors)

        return self._start("broadcast", tensors, options, keywords, prepare)

    def allgather(self, outputs: Any, inputs: Any, *options: Any, **keywords: Any) -> Work:
        outputs = _nested(outputs)

        def prepare(_: _Options) -> Iterable[calls.Call]:
            pairs = zip(outputs, _listed(inputs), strict=True)
            return (calls.allgather(self._group, *pair) for pair in pairs)

        blocks = [block for each in outputs for block in each]
        return self._start("all_gather", blocks, options, keywords, prepare)

    def allgather_coalesced(
        self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Any = None
    ) -> Work:
        """Here the outputs are listed by rank, and then by input."""

        def prepare(_: _Options) -> Iterable[calls.Call]:
            pairs = zip(zip(*outputs, strict=True), inputs, strict=True)
            return (calls.allgather(self._group, list(each), tensor) for each, tensor in pairs)

        blocks = [block for each in outputs for block in each]
        return self._start("all_gather", blocks, (opts,), {}, prepare)

    def all_gather_single(self, outputs: Any, inputs: Any, opts: Any = None) -> Work:
        outputs = _listed(outputs)

        def prepare(_: _Options) -> Iterable[calls.Call]:
            pairs = zip(outputs, _listed(inputs), strict=True)
            return (calls.all_gather_single(self._group, *pair) for pair in pairs)

        return self._start("all_gather", outputs, (opts,), {}, prepare)

    all_gather_single_coalesced = all_gather_single

    def reduce_scatter(self, outputs: Any, inputs: Any, *options: Any, **keywords: Any) -> Work:
        outputs = _listed(outputs)

        def prepare(given: _Options) -> Iterable[calls.Call]:
            pairs = zip(outputs, _nested(inputs), strict=True)
            return (calls.reduce_scatter(self._group, *pair, given.op) for pair in pairs)

        return self._start("reduce_scatter", outputs, options, keywords, prepare)

    def reduce_scatter_single(self, outputs: Any, inputs: Any, opts: Any = None) -> Work:
        outputs = _listed(outputs)

        def prepare(given: _Options) -> Iterable[calls.Call]:
            pairs = zip(outputs, _listed(inputs), strict=True)
            return (calls.reduce_scatter_single(self._group, *pair, given.op) for pair in pairs)

        return self._start("reduce_scatter", outputs, (opts,), {}, prepare)

    reduce_scatter_single_coalesced = reduce_scatter_single

    def gather(self, outputs: Any, inputs: Any, *options: Any, **keywords: Any) -> Work:
        blocks = _nested(outputs)[0]

        def prepare(given: _Options) -> Iterable[calls.Call]:
            (tensor,) = _listed(inputs)
            return [calls.gather(self._group, blocks, tensor, given.root)]

        return self._start("gather", blocks or _listed(inputs), options, keywords, prepare)

    def scatter(self, outputs: Any, inputs: Any, *options: Any, **keywords: Any) -> Work:
        outputs = _listed(outputs)

        def prepare(given: _Options) -> Iterable[calls.Call]:
            (output,) = outputs
            return [calls.scatter(self._group, output, _nested(inputs)[0], given.root)]

        return self._start("scatter", outputs, options, keywords, prepare)

    def alltoall(
        self, outputs: list[Tensor], inputs: list[Tensor], *options: Any, **keywords: Any
    ) -> Work:
        def prepare(_: _Options) -> Iterable[calls.Call]:
            return [calls.alltoall(self._group, outputs, inputs)]

        return self._start("all_to_all", outputs, options, keywords, prepare)

    def all_to_all_single(
        self,
        output: Tensor,
        tensor: Tensor,
        output_lengths: list[int],
        input_lengths: list[int],
        *options: Any,
        **keywords: Any,
    ) -> Work:
        def prepare(_: _Options) -> Iterable[calls.Call]:
            outputs = calls.cut(output, output_lengths, self._group.size)
            inputs = calls.cut(tensor, input_lengths, self._group.size)
            return [calls.alltoall(self._group, outputs, inputs)]

        return self._start("all_to_all", [output], options, keywords, prepare)

    # PyTorch's ProcessGroup has these names too.
    _allgather_base = allgather_into_tensor_coalesced = all_gather_single
    _reduce_scatter_base = reduce_scatter_tensor_coalesced = reduce_scatter_single
    alltoall_base = all_to_all_single

    def send(self, tensors: list[Tensor], dstRank: int, tag: int) -> Work:
        with _profiled("send"):
            requests = [
                self._group.send(x, dstRank, tag=tag, async_op=True) for x in self._plain(tensors)
            ]
        return MessageWork(tensors, requests, Status(self._group.rank))

    def recv(self, tensors: list[Tensor], srcRank: int | None, tag: int) -> Work:
        status = Status()
        with _profiled("recv"):
            requests = [
                self._group.recv(x, srcRank, tag=tag, status=status, async_op=True)
                for x in self._plain(tensors)
            ]
        return MessageWork(tensors, requests, status)

    def recv_anysource(self, tensors: list[Tensor], tag: int) -> Work:
        return self.recv(tensors, None, tag)

    def _plain(self, tensors: list[Tensor]) -> list[Tensor]:
        try:
            return list(map(calls.plain, tensors))
        except Exception as error:
            self._group._refuse(error, message=True)

    def _start(
        self,
        name: str,
        results: list[Tensor],
        options: tuple[Any, ...],
        keywords: dict[str, Any],
        prepare: Callable[[_Options], Iterable[calls.Call]],
    ) -> Work:
        context = self._group._context
        try:
            given = _Options(options, keywords)
            body = calls.in_turn(list(prepare(given)))
        except Exception as error:
            reason = reason_for(error)
            self._queue.add(CollectiveWork([], lambda: context.refuse(reason), self._queue), True)
            raise
        work = CollectiveWork(results, self._as_here(body, results, given.timeout), self._queue)
        with _profiled(name) as event:
            self._queue.add(work, given.blocking)
            if given.blocking:
                work.wait()
            elif event is not None:
                event._call_end_callbacks_on_future(work._ended())
        return work

    def _as_here(self, body: calls.Call, tensors: list[Tensor], timeout: timedelta) -> calls.Call:
        """`body` with its timeout, and with this thread's stream and mode on whichever it runs."""
        inference = torch.is_inference_mode_enabled()
        device = next((tensor.device for tensor in tensors if tensor.is_cuda), None)
        stream = None if device is None else torch.cuda.current_stream(device)
        if not inference and stream is None and timeout <= _NO_TIMEOUT:
            return body
        context = self._group._context

        def call() -> None:
            with contextlib.ExitStack() as stack:
                if inference:
                    stack.enter_context(torch.inference_mode())
                if stream is not None:
                    stack.enter_context(torch.cuda.stream(stream))
                    stack.callback(stream.synchronize)
                if timeout > _NO_TIMEOUT:
                    context.set_collective_timeout(max(timeout, _SHORTEST_TIMEOUT))
                    stack.callback(context.set_collective_timeout, _NO_TIMEOUT)
                body()

        return call


def _profiled(name: str) -> Any:
    if torch.autograd._profiler_enabled():
        return torch.autograd.profiler.record_function(f"ringops:{name}")
    return contextlib.nullcontext()

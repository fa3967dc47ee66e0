"""What PyTorch needs to know of a call on tensors. PyTorch is used only if it has been imported."""

import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")

TENSOR_TYPES: dict[type, Callable[[], bool]] = {}
"""Maps torch.Tensor to its `watcher` once a tensor has been seen, since PyTorch is not imported."""


def is_watched() -> bool:
    """Whether a compiler, a tracer, a transform or forward-mode autograd may be following calls."""
    torch = sys.modules["torch"]
    return (TENSOR_TYPES.get(torch.Tensor) or watcher(torch))()


def watcher(torch: Any) -> Callable[[], bool]:
    """`is_watched`, with PyTorch's functions looked up once."""
    compiling, tracing = torch.compiler.is_dynamo_compiling, torch._C._is_tracing
    modes, transforms = (
        torch._C._len_torch_dispatch_stack,
        torch._C._are_functorch_transforms_active,
    )
    forward_ad = torch.autograd.forward_ad
    return lambda: bool(
        compiling() or tracing() or modes() or transforms() or forward_ad._current_level >= 0
    )


def tensors_among(arrays: Iterable[Any]) -> list[Any]:
    torch = sys.modules.get("torch")
    return [] if torch is None else [each for each in arrays if isinstance(each, torch.Tensor)]


def needs_gradient(tensors: list[Any]) -> bool:
    for tensor in tensors:
        if tensor.requires_grad:
            return bool(sys.modules["torch"].is_grad_enabled())
    return False


def is_traced(tensors: list[Any]) -> bool:
    """Whether a graph may be being made of a call on these. Raises for what cannot follow one."""
    if not tensors or not is_watched():
        return False
    torch = sys.modules["torch"]
    if torch._C._are_functorch_transforms_active():
        raise RuntimeError("the transforms of torch.func cannot follow a call of ringops")
    if any(torch.autograd.forward_ad.unpack_dual(each).tangent is not None for each in tensors):
        raise RuntimeError("ringops has no forward-mode gradients")
    if torch.compiler.is_dynamo_compiling() or torch._C._is_tracing():
        return True
    state, kinds = torch._C, torch._C._TorchDispatchModeKey
    return any(state._get_dispatch_mode(kind) for kind in (kinds.PROXY, kinds.FAKE))


def require_no_gradient(tensors: list[Any], call: str) -> None:
    if needs_gradient(tensors):
        raise RuntimeError(
            f"a tensor requires grad, but autograd cannot record {call}; "
            "detach the tensor, or make the call under torch.no_grad()"
        )


def require_untraced(tensors: list[Any], call: str) -> None:
    """A trace would hold the allocation of a result, and not the call that fills it."""
    if is_traced(tensors):
        raise RuntimeError(f"a trace cannot record {call}")


def require_unrecorded(array: Any, call: str) -> None:
    if tensors := tensors_among([array]):
        require_no_gradient(tensors, call)
        require_untraced(tensors, call)


def eagerly(function: Callable[..., T], *arguments: Any) -> T:
    """Calls `function` outside any graph of `torch.compile`, which would miss what it writes."""
    torch = sys.modules.get("torch")
    if torch is not None and torch.compiler.is_dynamo_compiling():
        function = torch.compiler.disable(function)
    return function(*arguments)


def mark_written(arrays: Iterable[Any]) -> None:
    """Lets autograd notice that a tensor which it saved has changed."""
    if tensors := tensors_among(arrays):
        sys.modules["torch"]._C._increment_version(tensors)

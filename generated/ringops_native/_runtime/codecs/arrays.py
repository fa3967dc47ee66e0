"""Reads the layout of an array through the buffer protocol or DLPack, without copying it."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from math import prod

from ..hints import Any
from ..process.errors import mismatch
from ..process.extension import address_of, capi, ffi

CPU = 1
# With CUDA's and ROCm's pinned memory, which the CPU reads as its own; as in `cffi/dlpack.h`.
HOST_DEVICES = (CPU, 3, 11)
# OpenCL, Vulkan, Metal and WebGPU name their memory by a handle, to which no offset can be added.
_HANDLE_DEVICES = (4, 7, 8, 15)
# The second marks a copy that the producer made: what the call wrote there would be lost.
_UNWRITABLE_FLAGS = 1 | 2
# NumPy's letters for kinds of number, with "V" for bfloat16, in the order of DLPack's codes.
KINDS = "iuf?Vcb"
_FORMAT_KINDS = {
    **dict.fromkeys("bhilqn", "i"),
    **dict.fromkeys("BHILQNc", "u"),
    **dict.fromkeys("efd", "f"),
    **dict.fromkeys(("Zf", "Zd"), "c"),
    "?": "b",
}
_NATIVE_ORDER = "@=^" + ("<" if sys.byteorder == "little" else ">!")


def dtype_name(kind: str, itemsize: int) -> str:
    stems = {"i": "int", "u": "uint", "f": "float", "c": "complex", "V": "bfloat"}
    return "bool" if kind == "b" else f"{stems[kind]}{8 * itemsize}"


class Array:
    # What a DLPack producer gave.
    tensor: Any = None

    def __init__(
        self,
        address: int,
        kind: str | None,
        itemsize: int,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        readonly: bool,
        contiguous: bool,
        device: tuple[int, int],
        owner: Any,
    ) -> None:
        """The strides are in bytes. It is `contiguous` if its rows follow each other in memory."""
        self.address, self.kind, self.itemsize = address, kind, itemsize
        self.shape, self.strides, self.contiguous = shape, strides, contiguous
        self.readonly, self.device, self.owner = readonly, device, owner

    def describe(self) -> str:
        if self.kind is not None:
            return dtype_name(self.kind, self.itemsize)
        if self.tensor is None:
            return f"format {self.owner.format!r}"
        return f"DLPack type {(self.tensor.code, self.tensor.bits, self.tensor.lanes)}"

    def length(self) -> int:
        return prod(self.shape)

    def is_column_major(self) -> bool:
        return _is_dense(self.shape, self.strides, self.itemsize)

    def as_tensor(self, kept: list[Any]) -> int:
        """The address of a DLTensor, which lasts as long as `kept`."""
        size, given, ndim = self.itemsize, self.tensor, len(self.shape)
        if any(step % size and n > 1 for step, n in zip(self.strides, self.shape)):
            raise ValueError(f"strides {self.strides} are not multiples of the item size {size}")
        sizes = ffi.new("int64_t[]", [*self.shape, *[step // size for step in self.strides]])
        if given is None:
            element, offset = (KINDS.index(self.kind or "?"), 8 * size, 1), 0
        else:
            element = given.code, given.bits, given.lanes
            offset = given.byte_offset if self.device[0] in _HANDLE_DEVICES else 0
        fields = (self.address - offset, *self.device, ndim, *element, sizes, sizes + ndim, offset)
        tensor = ffi.new("bindgen_tensor *", fields)
        kept += (tensor, sizes, self.owner)
        return address_of(tensor)


def inspect(value: Any) -> Array | None:
    """None if `value` is no array."""
    try:
        view = memoryview(value)
    except (TypeError, BufferError):
        # JAX has the buffer protocol, but refuses it for what is on a device.
        if type(value).__name__ == "PyCapsule":
            return _from_capsule(value)
        return _from_capsule(_export(value)) if hasattr(value, "__dlpack__") else None
    except ValueError as error:
        # NumPy has no format for ml_dtypes' type.
        if str(getattr(value, "dtype", "")) == "bfloat16":
            return _from_view(memoryview(value.view("uint16")), "V")
        raise TypeError(f"this array's dtype has no C equivalent: {error}") from None
    return _from_view(view, _FORMAT_KINDS.get(view.format.lstrip(_NATIVE_ORDER)))


def _from_view(view: memoryview, kind: str | None) -> Array:
    return Array(
        address_of(ffi.from_buffer(view)) if view.c_contiguous else capi().buffer_address(view),
        kind,
        view.itemsize,
        view.shape or (),
        view.strides or (),
        view.readonly,
        view.c_contiguous,
        (CPU, 0),
        view,
    )


def _dense_strides(shape: Sequence[int], itemsize: int) -> list[int]:
    """With the first axis the fastest."""
    return [itemsize * prod(shape[:axis]) for axis in range(len(shape))]


def _is_dense(shape: Sequence[int], strides: Sequence[int], itemsize: int) -> bool:
    steps = zip(shape, strides, _dense_strides(shape, itemsize))
    return 0 in shape or all(extent == 1 or step == dense for extent, step, dense in steps)


def _export(value: Any) -> Any:
    # PyTorch would export the memory without the sign that it has yet to apply.
    if hasattr(value, "is_neg") and value.is_neg():
        raise ValueError("this tensor is lazily negated: call resolve_neg() on it first")
    try:
        # None is the default stream. Left out, PyTorch would order nothing.
        return value.__dlpack__(stream=None, max_version=(1, 0))
    except TypeError:
        return value.__dlpack__()


def _from_capsule(capsule: Any) -> Array:
    # The capsule is left unconsumed, so its own destructor releases the tensor.
    versioned = capi().capsule_address(capsule, "dltensor_versioned")
    if versioned:
        managed = ffi.cast("bindgen_versioned_tensor *", versioned)
        if managed.major != 1:
            raise TypeError(f"DLPack {managed.major}.x is not supported")
        tensor, readonly = managed.tensor, bool(managed.flags & _UNWRITABLE_FLAGS)
    else:
        legacy = capi().capsule_address(capsule, "dltensor")
        if not legacy:
            raise mismatch("an unconsumed DLPack capsule", capsule)
        tensor, readonly = ffi.cast("bindgen_tensor *", legacy), False
    itemsize = (tensor.bits * tensor.lanes + 7) // 8
    shape = tuple(tensor.shape[0 : tensor.ndim]) if tensor.ndim else ()
    dense = _dense_strides(shape[::-1], itemsize)[::-1]
    strides = [itemsize * tensor.strides[i] for i in range(len(shape))] if tensor.strides else dense
    kind = KINDS[tensor.code] if tensor.code < len(KINDS) else "?"
    array = Array(
        tensor.data + tensor.byte_offset,
        None if kind == "?" or tensor.lanes != 1 or tensor.bits % 8 else kind,
        itemsize,
        shape,
        tuple(strides),
        readonly,
        _is_dense(shape[::-1], strides[::-1], itemsize),
        (tensor.device_type, tensor.device_id),
        capsule,
    )
    array.tensor = tensor
    return array

"""Device arrays that need nothing but ringops, and a way to run the op tests on them.

`ops` is ringops itself, unless RINGOPS_TEST_DEVICE is "gpu" or "emulator". Then each call copies
its NumPy arguments to the device with their layouts and overlaps, runs there, and copies them back.
"""

import contextlib
import ctypes
import os
import sys
import types

import numpy as np
import pytest

import ringops
import ringops_native as native

DEVICE = os.environ.get("RINGOPS_TEST_DEVICE")

needs_device = pytest.mark.skipif(not DEVICE, reason="run by test_cuda.py and by `make test-gpu`")
too_large_to_emulate = pytest.mark.skipif(DEVICE == "emulator", reason="takes a real processor")


class _Header(ctypes.Structure):
    """A DLTensor, for stand-ins that fill one in as other producers would."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
    )


def header_of(capsule):
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    start = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return _Header.from_address(start + 32)


class Memory:
    """A device's copy of the allocation behind a NumPy array, moved to align that array."""

    def __init__(self, array, device=0):
        self.host = owner_of(array).ravel("K").view(np.uint8)
        self.start = (self.host.ctypes.data - array.ctypes.data) % array.itemsize
        self.device = device
        self.buffer = native.DeviceBuffer(self.start + self.host.size, device)
        self.buffer.upload(np.concatenate([np.zeros(self.start, np.uint8), self.host]))

    def download(self, stream=0):
        copy = np.empty(self.start + self.host.size, np.uint8)
        self.buffer.download(copy, stream)
        self.host[:] = copy[self.start :]


def owner_of(array):
    return owner_of(array.base) if isinstance(array.base, np.ndarray) else array


class DeviceArray:
    """Offers DLPack and nothing else. `get` overwrites the array that it was made from."""

    def __init__(self, array, memory=None):
        self.host, self.memory = array, memory or Memory(array)
        self.streams = []

    def get(self, stream=0):
        self.memory.download(stream)
        return self.host

    def __dlpack_device__(self):
        return 2, self.memory.device

    def __dlpack__(self, *, stream=None, max_version=None):
        assert stream != -1, "JAX would pass it to the driver"
        self.streams.append(stream)
        bfloat = self.host.dtype.name == "bfloat16"
        capsule = (self.host.view(np.uint16) if bfloat else self.host).__dlpack__(
            max_version=(1, 0)
        )
        header, memory = header_of(capsule), self.memory
        offset = self.host.ctypes.data - memory.host.ctypes.data
        header.data = memory.buffer.address() + memory.start + offset
        header.device_type, header.device_id = self.__dlpack_device__()
        header.code = 4 if bfloat else header.code
        return capsule


class _Device:
    """Makes a device the current one of the stand-ins."""

    selected = (0,)

    def __init__(self, number):
        self.id = number

    def __enter__(self):
        _Device.selected += (self.id,)

    def __exit__(self, *_):
        _Device.selected = _Device.selected[:-1]


class CupyLike(DeviceArray):
    """Has what ringops uses of a CuPy array."""

    @property
    def device(self):
        return _Device(self.memory.device)

    def __dlpack__(self, **options):
        assert _Device.selected[-1] == self.memory.device, "it orders another device's stream"
        capsule = super().__dlpack__(**options)
        # CuPy's capsules have strides that were divided as unsigned numbers.
        for axis, stride in enumerate(self.strides):
            if stride < 0:
                header_of(capsule).strides[axis] = stride % 2**64 // self.host.itemsize
        return capsule

    def __getattr__(self, name):
        if name not in ("shape", "dtype", "strides", "ndim"):
            raise AttributeError(name)
        return getattr(self.host, name)

    def __len__(self):
        return len(self.host)

    def __getitem__(self, key):
        return type(self)(self.host[key], self.memory)


def as_cupy(current_stream=0):
    """A context in which ringops takes CupyLike for CuPy's array."""
    cupy = types.SimpleNamespace(
        ndarray=CupyLike,
        asarray=lambda array: CupyLike(array.copy()),
        empty=lambda shape, dtype: CupyLike(np.full(shape, 77, dtype)),
        empty_like=lambda like, dtype=None: CupyLike(np.full_like(like.host, 77, dtype)),
        cuda=types.SimpleNamespace(
            get_current_stream=lambda: types.SimpleNamespace(ptr=current_stream)
        ),
    )
    return _replacing("cupy", cupy)


class TensorLike(CupyLike):
    """Has what ringops uses of a PyTorch tensor on a device."""

    __torch_dispatch__ = layout = None
    requires_grad = is_nested = is_cpu = False
    is_cuda = True
    nbytes = 0

    def is_neg(self):
        return False

    is_conj = is_neg

    def stride(self):
        return self.host.strides

    def get_device(self):
        return self.memory.device

    def new_empty(self, shape, dtype=None):
        array = np.full(shape, 77, dtype or self.dtype)
        return TensorLike(array, Memory(array, self.memory.device))


def as_torch(current_streams):
    """A context in which ringops takes TensorLike for a tensor, with a stream for each device."""
    torch = types.SimpleNamespace(
        Tensor=TensorLike,
        strided=None,
        _C=types.SimpleNamespace(
            _is_tracing=bool,
            _len_torch_dispatch_stack=int,
            _are_functorch_transforms_active=bool,
            _increment_version=len,
        ),
        autograd=types.SimpleNamespace(forward_ad=types.SimpleNamespace(_current_level=-1)),
        nn=types.SimpleNamespace(Parameter=None),
        compiler=types.SimpleNamespace(is_dynamo_compiling=bool),
        is_grad_enabled=bool,
        float32=np.float32,
        to_dlpack=DeviceArray.__dlpack__,
        empty_like=lambda like: like.new_empty(like.shape),
        cuda=types.SimpleNamespace(
            device=_Device,
            current_stream=lambda device: types.SimpleNamespace(
                cuda_stream=current_streams[device]
            ),
        ),
    )
    return _replacing("torch", torch)


@contextlib.contextmanager
def _replacing(name, module):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, name, module)
        yield


def on_device(function):
    def call(*arguments, **options):
        memories = {}

        def there(value):
            if isinstance(value, np.ndarray):
                key = id(owner_of(value))
                memories[key] = memories.get(key) or Memory(value)
                return CupyLike(value, memories[key])
            return type(value)(map(there, value)) if type(value) in (tuple, list) else value

        def back(value):
            if type(value) in (tuple, list):
                return type(value)(map(back, value))
            return value.get() if isinstance(value, DeviceArray) else value

        # The arrays must outlive the queued work, which a real allocator would see to.
        arguments, options = there(arguments), {name: there(v) for name, v in options.items()}
        with as_cupy():
            result = function(*arguments, **options)
        for memory in memories.values():
            memory.download()
        return back(result)

    return call


class OnDevice:
    """An object whose functions all run on the device."""

    def __init__(self, target):
        self._target = target

    def __getattr__(self, name):
        return on_device(getattr(self._target, name))


ops = OnDevice(ringops) if DEVICE else ringops

"""The bindings read an array in the same way, whichever of their routes it takes."""

import numpy as np
import pytest
from device import header_of
from layouts import ALL_DTYPES, assert_same, draws

import ringops
import ringops_native as native


class Exporter:
    def __init__(self, array, device_type=1):
        self.array, self.device_type, self.requests = array, device_type, []

    def __dlpack__(self, **options):
        self.requests.append(options)
        capsule = self.array.__dlpack__(max_version=(1, 0))
        header_of(capsule).device_type = self.device_type
        return capsule


# An array of more than 8 axes is read in Python, and any other in C.
@pytest.mark.parametrize("axes", [1, 9])
def test_the_default_stream_is_named(axes):
    x = Exporter(np.ones((1,) * axes))
    native.add(x, x, np.empty_like(x.array))
    assert x.requests
    assert all(request == {"stream": None, "max_version": (1, 0)} for request in x.requests)


@pytest.mark.parametrize("axes", [1, 9])
@pytest.mark.parametrize("device_type", [1, 3, 11])
def test_pinned_memory_is_the_hosts(device_type, axes):
    x, out = Exporter(np.ones((1,) * axes), device_type), np.zeros((1,) * axes)
    native.add(x, x, out)
    assert out.item() == 2


@pytest.mark.parametrize("dtype", [*ALL_DTYPES, np.longlong])
def test_a_numpy_array_is_read_as_its_buffer_is(dtype):
    class ByBuffer(np.ndarray):
        pass

    for draw in draws(10, dtype):
        x = draw.array(draw.shape(), dtype)
        direct, buffered = draw.output(x.shape, dtype), np.empty(x.shape, dtype)
        native.add(x, x, direct)
        native.add(x.view(ByBuffer), x.view(ByBuffer), buffered.view(ByBuffer))
        assert_same(direct, buffered)
        assert_same(direct, np.asarray(x + x))


def test_the_views_of_broadcast_arrays_are_read_only():
    out = np.broadcast_arrays(np.zeros(3), np.zeros((1, 3)))[0]
    ringops.add(np.ones(3), np.ones(3))
    with pytest.raises(ValueError, match="read-only"):
        native.add(out, out, out)

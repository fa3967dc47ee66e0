"""What is particular to device arrays. test_cuda.py runs it on the emulator."""

import ctypes
import functools
import gc

import numpy as np
import pytest
from device import (
    DEVICE,
    CupyLike,
    DeviceArray,
    Memory,
    OnDevice,
    TensorLike,
    as_cupy,
    as_torch,
    needs_device,
    ops,
)
from layouts import assert_same, assert_sum_close, draws
from ranks import Waiting

import ringops
import ringops_native as native

pytestmark = needs_device
emulated = pytest.mark.skipif(DEVICE != "emulator", reason="looks inside the emulator")
real = pytest.mark.skipif(DEVICE != "gpu", reason="needs a GPU")

THRESHOLD = 256 << 10


def emulator(name, *arguments):
    function = getattr(ctypes.CDLL(None), f"emulator_{name}")
    function.restype = ctypes.c_int64
    return function(*map(ctypes.c_int64, arguments))


# CUDA does not survive a fork.
spawn = functools.partial(ringops.spawn, start_method="spawn" if DEVICE == "gpu" else "fork")


def counting(shape, dtype=np.float32):
    return np.resize(np.arange(1, 8).astype(dtype), shape).copy()


def test_info_counts_the_devices():
    assert ringops.info()["cuda_built"]
    assert ringops.info()["cuda_devices"] >= 1


# Either side of a warp, a block, one block's longest chain, and the emulator's grid.
@pytest.mark.parametrize("length", [127, 129, 1023, 1025, 4096, 32_768, 32_769, 170_001])
def test_rows_across_the_limits(length):
    x = next(draws(1, length)).random.integers(-9, 9, (3, length)).astype(np.float32)
    assert_same(ops.reduce(x, "sum", 1), x.sum(1))
    assert_same(ops.add(x, x[0]), x + x[0])


@pytest.mark.parametrize("shape", [(256, 128), (257, 129), (9, 5_200), (8_193, 4), (70_001, 3)])
def test_columns_across_the_limits(shape):
    x = next(draws(1, shape)).random.integers(-9, 9, shape).astype(np.float32)
    assert_same(ops.reduce(x, "sum", 0), x.sum(0))
    assert_same(ops.mul_backward(x, x, x[0])[1], (x * x).sum(0))


@emulated
def test_a_reduction_of_three_passes():
    x = counting((17_000, 66), np.int64)
    before = emulator("launches")
    assert_same(ops.reduce(x, "sum", 0), x.sum(0))
    assert emulator("launches") - before == 3


def test_results_repeat():
    x = next(draws(1)).values((700, 300), np.float32)
    for axis in (None, 0, 1):
        results = [ops.reduce(x, "sum", axis) for _ in range(3)]
        assert len({result.tobytes() for result in results}) == 1
        assert_sum_close(results[0], x, axis)


def test_a_zero_divisor_gives_zero():
    a, b = np.int64([-5, -(2**63)]), np.int64([0, -1])
    for rounding in ("trunc", "floor"):
        assert ops.div(a, b, rounding=rounding).tolist() == [0, -(2**63)]


def test_other_dlpack_arrays_need_out_and_stream():
    x, out = DeviceArray(counting(5)), DeviceArray(np.zeros(5, np.float32))
    for options in {}, {"out": out}, {"stream": 0}:
        with pytest.raises(TypeError, match="needs out= and stream="):
            ringops.add(x, x, **options)
    assert ringops.mul(x, 2, out=out, stream=0) is out
    assert out.get().tolist() == [2, 4, 6, 8, 10]
    assert set(x.streams) == set(out.streams) == {1}


def test_arrays_in_the_wrong_place():
    host, skewed = counting(5), np.zeros(21, np.uint8)
    with as_cupy():
        there = CupyLike(counting(5))
        with pytest.raises(ValueError, match="b is on the CPU but out is on CUDA device 0"):
            ringops.add(there, host)
        with pytest.raises(ValueError, match="out is on the CPU but x is on CUDA device 0"):
            ringops.reduce(there, "sum", (), out=host)
        with pytest.raises(ValueError, match="x is on a device, and is not aligned"):
            ringops.reduce(CupyLike(skewed[1:].view("f4"), Memory(skewed)), "sum")
        with pytest.raises(ValueError, match="stream 2 is not the current stream"):
            ringops.add(there, there, stream=2)


def test_the_limit_on_axes_that_are_apart():
    eight, nine = (counting((3,) * axes)[(slice(2),) * axes] for axes in (8, 9))
    assert ops.reduce(eight, "sum") == eight.sum()
    with pytest.raises(ValueError, match=r"8 kept and 8 reduced axes .* this one has 9"):
        ops.reduce(nine, "sum")


def test_a_refused_backward_pass_writes_nothing():
    """The first gradient keeps nine axes that are apart, and the second only five."""
    dc = counting((3,) * 10)[(slice(2),) * 10]
    shapes = (1,) + (2,) * 9, (2,) * 5 + (1,) * 5
    for order in (1, -1):
        out = [CupyLike(np.zeros(shape, np.float32)) for shape in shapes[::order]]
        with as_cupy(), pytest.raises(ValueError, match="this one has 9"):
            ringops.add_backward(CupyLike(dc), *shapes[::order], out=out)
        assert not any(gradient.get().any() for gradient in out)


@emulated
def test_the_first_scratch_memory_may_be_needed_during_a_capture():
    values = counting((2, 100_000))
    x, out = (DeviceArray(each, Memory(each, 1)) for each in (values, np.zeros(2, np.float32)))
    pools = emulator("pools")
    emulator("set_capturing", 1)
    try:
        ringops.reduce(x, "sum", 1, out=out, stream=0x73)
    finally:
        emulator("set_capturing", 0)
    assert (emulator("pools") - pools, emulator("capture_mode")) == (1, 0)
    assert set(x.streams) == {0x73}
    assert_same(out.get(0x73), values.sum(1))


def test_a_workspace_one_byte_short():
    x = counting((2, 100_000))
    needed = ops.reduce_workspace_bytes(x, "sum", 1)
    with pytest.raises(ValueError, match=f"has {needed - 1} bytes; this reduction needs {needed}"):
        ops.reduce(x, "sum", 1, workspace=np.zeros(needed - 1, np.uint8))


@emulated
def test_ops_are_queued_on_the_current_stream_and_wait_for_nothing():
    x, out = CupyLike(counting((300, 400))), CupyLike(np.zeros(400, np.float32))
    gradients = CupyLike(counting((300, 400))), CupyLike(counting(400))
    gc.collect()  # Freeing an earlier test's memory would run what is queued.
    waits = emulator("waits")
    with as_cupy(current_stream=0x70):
        ringops.add(x, 1, out=x)
        ringops.reduce(x, "sum", 0, out=out)
        ringops.div_backward(x, x, out, out=gradients)
    assert emulator("waits") == waits
    assert (emulator("queued", 0), emulator("queued", 0x70) >= 3) == (0, True)
    assert not out.get().any()
    assert_same(out.get(0x70), (counting((300, 400)) + 1).sum(0))


@emulated
def test_with_a_workspace_nothing_is_allocated():
    with as_cupy():
        x, out = CupyLike(counting((2, 100_000))), CupyLike(np.zeros(2, np.float32))
        workspace = CupyLike(np.zeros(ringops.reduce_workspace_bytes(x, "sum", 1), np.uint8))
        before = emulator("allocations")
        ringops.reduce(x, "sum", 1, out=out, workspace=workspace)
    assert emulator("allocations") == before
    assert_same(out.get(), x.host.sum(1))


@emulated
def test_another_device_is_selected_and_then_put_back():
    x, out = (DeviceArray(array, Memory(array, 1)) for array in (counting(5), counting(5)))
    ringops.add(x, x, out=out, stream=0)
    assert emulator("current_device") == 0
    assert out.get().tolist() == [2, 4, 6, 8, 10]
    with pytest.raises(ValueError, match="a is on CUDA device 0 but out is on CUDA device 1"):
        ringops.add(DeviceArray(counting(5)), x, out=out, stream=0)


@emulated
def test_tensors_use_their_own_devices_current_stream():
    values = counting((2, 3))
    x = TensorLike(values, Memory(values, 1))
    gc.collect()  # Freeing an earlier test's memory would run what is queued.
    with as_torch(current_streams=[0, 0x71]):
        doubled = ringops.mul(2, x)
        sums = ringops.reduce(doubled, "sum", 0)
        assert ringops.reduce_workspace_bytes(x, "sum") == 0
    assert (type(sums), sums.get_device(), emulator("queued", 0x71)) == (TensorLike, 1, 2)
    assert sums.get(0x71).tolist() == [10, 14, 18]


@emulated
@pytest.mark.parametrize("kind", [CupyLike, TensorLike])
def test_another_stream_on_a_device_that_is_not_current(kind):
    values = counting(3)
    x = kind(values, Memory(values, 1))
    with as_cupy() if kind is CupyLike else as_torch(current_streams=[0, 0]):
        ringops.add(x, x, out=x, stream=0x72)
    assert set(x.streams) == {0x72}
    assert x.get(0x72).tolist() == [2, 4, 6]


@emulated
@pytest.mark.parametrize("name", ["reduce", "allgather"])
def test_every_failed_cuda_call_is_an_exception(name):
    x, sums, copy = (CupyLike(counting(shape)) for shape in [(2, 40_000), 2, (1, 2, 40_000)])
    for successes in range(200):
        emulator("fail_after", successes)
        try:
            with as_cupy():
                if name == "reduce":
                    ringops.reduce(x, "sum", 1, out=sums)
                else:
                    ringops.init().allgather(x, out=copy)
            failed = False
        except RuntimeError as error:
            failed = "cudaErrorEmulated" in str(error)
        if emulator("fail_after", -1) >= 0:
            break
        # Only freeing scratch memory, in a destructor, has nobody to tell.
        assert failed or (name == "reduce" and successes >= 5), successes
    native.synchronize(0)
    assert 5 <= successes < 199


def values_on(rank, count, dtype):
    return ((np.arange(count) + 3 * rank) % 11).astype(dtype)


def reduce_on_ranks(group, host_rank):
    there = group if group.rank == host_rank else OnDevice(group)
    ranks = range(group.size)
    for count, dtype, op in [
        (6, np.float32, "sum"),
        (30_000, np.int8, "min"),
        (500_004, np.float16, "sum"),
        (240_000, np.int64, "max"),
    ]:
        every = np.stack([values_on(rank, count, dtype) for rank in ranks])
        expected = getattr(every, op)(0)
        gapped = np.repeat(every[group.rank], 2)[::2]
        assert_same(there.allreduce(gapped, op), expected)
        share = there.reduce_scatter(every[group.rank].copy(), op)
        assert_same(share, np.split(expected, group.size)[group.rank])
        result = there.reduce(every[group.rank].copy(), op, root=1)
        assert result is None if group.rank != 1 else np.array_equal(result, expected)


@pytest.mark.parametrize(
    ("size", "host_rank", "transport"), [(2, None, "shm"), (3, 2, "shm"), (3, None, "tcp")]
)
def test_collectives_that_reduce(size, host_rank, transport):
    spawn(reduce_on_ranks, size, host_rank, transport=transport)


def move_on_ranks(group):
    """Rank 1 makes each call as a request."""
    rank, size = group.rank, group.size
    there = OnDevice(Waiting(group) if rank == 1 else group)
    for count in (0, 5, 150_001):
        every = np.stack([values_on(r, size * count, np.int32) for r in range(size)])
        every = every.reshape(size, size, count)
        mine = every[rank].copy()
        assert_same(there.allgather(np.asfortranarray(mine)), every)
        assert_same(there.broadcast(mine.copy(), root=1), every[1])
        assert_same(there.alltoall(mine), every[:, rank])
        row = there.scatter(mine if rank == 0 else None, out=np.zeros(count, np.int32))
        assert_same(row, every[0, rank])
        for other, block in enumerate(there.allgatherv(mine[:rank])):
            assert_same(block, every[other, :other])
        gathered = there.gather(mine)
        assert gathered is None if rank else np.array_equal(gathered, every)
        if rank == 0:
            there.send(mine[::-1], 1)
        if rank == 1:
            assert_same(there.recv(mine, 0), every[0, ::-1])
    doubled = ringops.ReductionFunction(lambda acc, x: np.add(acc, x, out=acc))
    assert there.allreduce(np.ones(300_000, np.int32), doubled).tolist() == [size] * 300_000


def test_collectives_that_move_data():
    spawn(move_on_ranks, 3)


def launches_for_shares_of(group, sizes):
    counts = []
    for share in sizes:
        before = emulator("launches")
        OnDevice(group).allreduce(np.ones(2 * share // 4, np.float32))
        counts.append(emulator("launches") - before)
    return counts


@emulated
def test_chunks_are_reduced_on_the_device_from_the_threshold_on():
    assert native.kOnDeviceThreshold == THRESHOLD
    for below, at in spawn(launches_for_shares_of, 2, [THRESHOLD - 4, THRESHOLD]):
        assert (below, at > 0) == (0, True)


@real
def test_pytorch_tensors_on_a_side_stream():
    torch = pytest.importorskip("torch")
    x = torch.zeros(3000, 4000, device="cuda", dtype=torch.bfloat16)
    with torch.cuda.stream(torch.cuda.Stream()):
        # The first launch of a kernel loads it, which may wait for the device.
        x += 0
        ringops.reduce(ringops.mul(x, 2), "max", 0)
        torch.cuda.synchronize()
        torch.cuda._sleep(200_000_000)
        x += 1
        result = ringops.reduce(ringops.mul(x, 2), "max", 0)
        assert not torch.cuda.current_stream().query()
        assert (result.device, result.dtype) == (x.device, x.dtype)
        assert torch.equal(result, torch.full_like(result, 2))


@real
def test_cupy_arrays_on_a_side_stream():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.ones((3000, 4000), cupy.float32)
        da, db = ringops.mul_backward(x, x + x, x[0])
        assert type(db) is cupy.ndarray
        assert bool((da == 1).all() and (db == 6000).all())

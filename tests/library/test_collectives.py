"""Results on real processes. An assertion that fails on a rank is raised again by spawn."""

import gc
import os

import numpy as np
import pytest
from layouts import DTYPES, assert_same, exact_mean

import ringops
import ringops_native

SIZES = [1, 2, 3, 5]

# Nothing, fewer than the ranks, either side of the one-step limit and of a chunk, several rounds.
COUNTS = [0, 1, 4, 1023, 4097, 16_385, 400_003]


def on(size, body, *args):
    return ringops.spawn(body, size, *args, timeout=30)


def values(rank, count, dtype):
    """Floats are small whole numbers, so that every order of reduction gives the same result."""
    random = np.random.default_rng([rank, count])
    if np.issubdtype(dtype, np.integer):
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype)
    return random.integers(-4, 5, count).astype(dtype)


def everyone(group, count, dtype):
    return np.stack([values(rank, count, dtype) for rank in range(group.size)])


def reductions(stack):
    integer = np.issubdtype(stack.dtype, np.integer)
    wide = stack if integer else stack.astype(np.float32)
    results = {
        "sum": wide.sum(0, wide.dtype),
        "product": wide.prod(0, wide.dtype),
        "min": wide.min(0),
        "max": wide.max(0),
        "mean": exact_mean(stack, 0) if integer else wide.mean(0),
    }
    return {op: result.astype(stack.dtype) for op, result in results.items()}


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_results_match_numpy(size, dtype):
    def body(group):
        for count in COUNTS:
            stack = everyone(group, count, dtype)
            expected = reductions(stack)
            for algorithm in ("auto", "ring"):
                gathered = group.allgather(stack[group.rank], algorithm=algorithm)
                assert gathered.shape == stack.shape
                assert gathered.tobytes() == stack.tobytes()
                for op, result in expected.items():
                    x = stack[group.rank].copy()
                    assert group.allreduce(x, op, algorithm=algorithm) is x
                    assert np.array_equal(x, result), (count, op, algorithm)
        return group.rank, group.size

    assert on(size, body) == [(rank, size) for rank in range(size)]


@pytest.mark.parametrize("size", SIZES)
def test_allgather_layouts(size):
    def body(group):
        rank = group.rank
        stack = np.arange(size * 3 * 400 * 90, dtype=np.int32).reshape(size, 3, 400, 90)
        assert_same(group.allgather(list(stack[rank])), stack)
        assert_same(group.allgather(stack[rank].T[::-2]), stack.transpose(0, 3, 2, 1)[:, ::-2])
        assert_same(group.allgather(np.int64(rank)), np.arange(size))

        out = np.zeros(stack.shape, np.int32, order="F")
        assert group.allgather(stack[rank], out=out) is out
        assert_same(out, stack)

        for place in (rank, 0):
            out = np.zeros_like(stack)
            out[place] = stack[rank]
            assert_same(group.allgather(out[place], out=out), stack)
        out[rank] = stack[rank, ::-1]
        assert_same(group.allgather(list(out[rank, ::-1]), out=out), stack)

        for dtype in (np.bool_, np.uint8, np.float64, np.complex128):
            moved = (stack[:, 0, :5] % 3).astype(dtype)
            assert_same(group.allgather(moved[rank]), moved)

    on(size, body)


def test_allreduce_of_a_view_touches_only_the_view():
    def body(group):
        x = np.ones((300, 400), np.float32)
        group.allreduce(x.T[::2, ::-1])
        return np.unique(x[:, ::2]).tolist(), np.unique(x[:, 1::2]).tolist()

    assert on(3, body) == [([3], [1])] * 3


@pytest.mark.parametrize("count", [100, 300_000])
def test_every_rank_ends_with_the_same_bits(count):
    def body(group):
        return group.allreduce(np.random.default_rng(group.rank).standard_normal(count, np.float32))

    results = on(5, body)
    assert len({result.tobytes() for result in results}) == 1
    terms = [np.random.default_rng(rank).standard_normal(count, np.float32) for rank in range(5)]
    np.testing.assert_allclose(results[0], np.sum(terms, 0, np.float64), atol=1e-5)


@pytest.mark.parametrize("algorithm", ["auto", "ring"])
def test_special_values(algorithm):
    def body(group):
        for op in ("min", "max"):
            x = np.float32([np.nan if group.rank == i else i for i in range(4)])
            assert_same(group.allreduce(x, op, algorithm=algorithm), np.float32([np.nan] * 3 + [3]))
        large = np.full(9, 60_000, np.float16)
        assert np.all(group.allreduce(large, "mean", algorithm=algorithm) == 60_000)

    on(3, body)


@pytest.mark.parametrize("size", SIZES)
def test_a_reduction_written_in_python(size):
    def largest_magnitude(acc, x):
        np.maximum(np.abs(acc), np.abs(x), out=acc)

    def body(group):
        for dtype in DTYPES:
            stack = everyone(group, 50_000, dtype)
            expected = np.abs(stack).max(0) if size > 1 else stack[0].copy()
            x = np.repeat(stack[group.rank], 2)[::2]
            assert group.allreduce(x, ringops.ReductionFunction(largest_magnitude)) is x
            assert_same(x, expected)

    on(size, body)


def test_barrier_waits_for_every_rank(tmp_path):
    def body(group):
        for turn in range(20):
            (tmp_path / f"{turn}-{group.rank}").touch()
            group.barrier()
            assert len(list(tmp_path.glob(f"{turn}-*"))) == group.size

    on(5, body)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_typed_rings_run_again_on_new_values(tmp_path, dtype):
    def body(group):
        native, rank = ringops_native, group.rank
        limit = np.timedelta64(30, "s").item()
        link = native.connect_shared_memory(native.FileStore(str(tmp_path)), rank, 2, limit)
        context = native.Context(link, limit)
        first, gathered = np.zeros(2, dtype), np.zeros(8, dtype)
        # The second input has no other owner, so the ring must keep it alive.
        gather = native.AllgatherRing[dtype](context, [first, np.full(2, 9, dtype)], gathered, 2)
        largest = native.ReductionFunction[dtype](native.ReduceOp.max)
        reduce = native.AllreduceRing[dtype](context, first, 2, largest)
        gc.collect()
        for turn in (1, 2):
            first[:] = np.full(2, rank + turn, dtype)
            gather.run()
            reduce.run()
            assert gathered.tolist() == [turn, turn, 9, 9, turn + 1, turn + 1, 9, 9]
            assert first.tolist() == [turn + 1] * 2

    on(2, body)


def test_tensors_give_tensors(require):
    torch = require.module("torch")

    def body(group):
        x = torch.full((2, 3), group.rank + 1.0)
        gathered = group.allgather(x)
        group.allreduce(x[0])
        group.allreduce(
            x[1], ringops.ReductionFunction(lambda acc, y: np.multiply(acc, y, out=acc))
        )
        return gathered, x

    for gathered, x in on(2, body):
        assert torch.equal(gathered, torch.tensor([1.0, 2.0])[:, None, None].expand(2, 2, 3))
        assert x.tolist() == [[3] * 3, [2] * 3]


def test_close_frees_the_memory_and_descriptors(tmp_path):
    def held():
        with open("/proc/self/maps") as maps:
            return maps.read().count("memfd:ringops"), len(os.listdir("/proc/self/fd"))

    def body(outer):
        outer.barrier()
        before = held()
        with ringops.init(outer.rank, outer.size, f"file://{tmp_path}") as group:
            group.allreduce(np.ones(100_000, np.float32))
            assert held()[0] == before[0] + 1
        assert held() == before
        with pytest.raises(ValueError, match="the group is closed"):
            group.barrier()

    on(3, body)

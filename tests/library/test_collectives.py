"""Results on real processes."""

import gc

import numpy as np
import pytest
from layouts import ALL_DTYPES, DTYPES, assert_same, is_integer
from ranks import on

import ringops
import ringops_native

SIZES = [1, 2, 3, 5]
ALGORITHMS = ["auto", "ring"]


def values(rank, count, dtype):
    """Floats are small whole numbers, so that every order of reduction gives the same result."""
    random = np.random.default_rng([rank, count])
    if is_integer(dtype):
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype)
    return random.integers(-2, 3, count).astype(dtype)


def everyone(group, count, dtype):
    return np.stack([values(rank, count, dtype) for rank in range(group.size)])


def reductions(stack):
    integer = is_integer(stack.dtype)
    wide = stack if integer else stack.astype(np.promote_types(stack.dtype, np.float32))
    results = {
        "sum": wide.sum(0, wide.dtype),
        "product": wide.prod(0, wide.dtype),
        "min": wide.min(0),
        "max": wide.max(0),
        "mean": wide.mean(0),
    }
    return {op: result.astype(stack.dtype) for op, result in results.items()}


def check_reductions(group, stack, ops, algorithm):
    rank, size, mine = group.rank, group.size, stack[group.rank]
    share = stack.shape[1] // size
    for op in ops:
        expected = reductions(stack)[op]
        x = mine.copy()
        assert group.allreduce(x, op, algorithm=algorithm) is x
        assert np.array_equal(x, expected), (op, len(x))

        part = group.reduce_scatter(mine[: share * size], op, algorithm=algorithm)
        assert np.array_equal(part, expected[rank * share :][:share]), (op, len(x))

        x, root = mine.copy(), len(mine) % size
        result = group.reduce(x, op, root=root, algorithm=algorithm)
        assert result is (x if rank == root else None)
        assert np.array_equal(x, expected if rank == root else mine), (op, len(x))


def same(actual, expected):
    return (actual.dtype, actual.shape, actual.tobytes()) == (
        expected.dtype,
        expected.shape,
        expected.tobytes(),
    )


def check_moves(group, stack, algorithm):
    rank, size, mine = group.rank, group.size, stack[group.rank]
    root = (len(mine) + 1) % size
    assert same(group.allgather(mine, algorithm=algorithm), stack)
    assert same(group.broadcast(mine.copy(), root=root, algorithm=algorithm), stack[root])
    gathered = group.gather(mine, root=root)
    assert same(gathered, stack) if rank == root else gathered is None
    assert same(group.scatter(stack if rank == root else None, root=root), mine)
    assert same(group.alltoall(np.roll(stack, -rank, 0)), np.roll(stack, -rank, 0))

    def block(sender, receiver=0):
        return stack[sender, : len(mine) * ((sender + 2 * receiver) % 3) // 2]

    gathered = group.allgatherv(block(rank), algorithm=algorithm)
    assert [same(part, block(other)) for other, part in enumerate(gathered)] == [True] * size
    traded = group.alltoallv([block(rank, other) for other in range(size)])
    assert [same(part, block(other, rank)) for other, part in enumerate(traded)] == [True] * size

    gathered = group.gatherv(block(rank), root=root)
    assert all(map(same, gathered, map(block, range(size)))) if rank == root else gathered is None
    blocks = [block(root, other) for other in range(size)] if rank == root else None
    assert same(group.scatterv(blocks, root=root), block(root, rank))

    group.send(mine, (rank + 1) % size)
    assert same(group.recv(np.empty_like(mine), (rank - 1) % size), stack[rank - 1])
    group.barrier(algorithm=algorithm)


# Past 8 ranks, small messages take another route.
@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 6, 7, 8, 9, 12])
def test_results_match_numpy(size, transport):
    def body(group):
        # Nothing, fewer than the ranks, not divisible by them, and past one step and one chunk.
        for count in (0, 1, size - 1, 3 * size + 1, 9001, 20_001, 65_536, 140_003):
            stack = everyone(group, count, np.float32)
            for algorithm in ALGORITHMS if count < 10_000 else ["auto"]:
                check_reductions(group, stack, ["sum"], algorithm)
                check_moves(group, stack, algorithm)
        return group.rank, group.size, group.transport_to(0)

    links = ["self", *[transport] * (size - 1)]
    assert on(size, body, transport) == [(rank, size, links[rank]) for rank in range(size)]


@pytest.mark.parametrize(("size", "longest"), [(2, 40_001), (3, 40_001), (9, 100)])
def test_every_dtype_and_op(size, longest):
    def body(group):
        for dtype in ALL_DTYPES:
            for count in (1, 37, longest):
                stack = everyone(group, count, dtype)
                ops = ["sum", "product", "min", "max"] + ["mean"] * (not is_integer(dtype))
                check_reductions(group, stack, ops, "auto")
                check_moves(group, stack, "auto")

    on(size, body)


def test_many_rounds(transport):
    def body(group):
        stack = everyone(group, 1_500_001, np.int32)
        check_reductions(group, stack, ["max"], "auto")
        check_moves(group, stack, "auto")

    on(3, body, transport)


@pytest.mark.parametrize("size", [1, 3])
def test_data_of_any_fixed_size_dtype_moves(size):
    record = np.dtype([("id", "<i2"), ("position", "<f8", (2,)), ("flag", "?")])
    others = ["?", "u8", "c16", "G", ">f4", "M8[ns]", "m8[s]", "S3", "U5", "V7", record]

    def body(group):
        for dtype in map(np.dtype, others):
            for count in (0, 5, 30_001):
                raw = np.random.default_rng(count).integers(0, 2, (size, count * dtype.itemsize))
                stack = raw.astype(np.uint8).view(dtype)
                check_moves(group, stack, "auto")
                assert same(group.allgather(stack[group.rank, ::-2]), stack[:, ::-2])
        records = np.zeros(4, record)
        records["position"] = group.rank
        assert group.allreduce(records["position"], "max").tolist() == [[size - 1] * 2] * 4
        assert same(group.allgather([records[0], records[1]]), np.stack([records[:2]] * size))

    on(size, body)


@pytest.mark.parametrize("rows", [2, 330])
def test_strided_arrays_in_and_out(rows, transport):
    def body(group):
        rank = group.rank
        stack = np.arange(3 * 3 * rows * 7 * 31, dtype=np.int64).reshape(3, 3, rows, 7, 31)

        def awkward(array):
            """Each rank has a layout of its own."""
            holder = np.zeros([2 * extent for extent in array.shape[::-1]], array.dtype).T
            view = holder[(slice(None, None, [2, -2, 2][rank]),) * array.ndim]
            view = array.copy(order="F") if rank == 2 else view
            view[...] = array
            return view

        def blank(like):
            return awkward(np.zeros_like(like))

        x, total = awkward(stack[rank]), stack.sum(0)
        assert_same(group.allreduce(awkward(x)), total)
        assert_same(group.reduce_scatter(x, out=blank(x[:1])), total[rank : rank + 1])
        assert_same(group.broadcast(awkward(x), root=1), stack[1])
        assert_same(group.allgather(x, out=blank(stack)), stack)
        assert_same(group.alltoall(x, out=blank(x)), stack[:, rank])
        assert_same(
            group.scatter(x if rank == 1 else None, root=1, out=blank(x[0])), stack[1, rank]
        )
        gathered = group.gather(x, out=blank(stack))
        reduced = group.reduce(awkward(x))
        if rank == 0:
            assert_same(gathered, stack)
            assert_same(reduced, total)
        group.send(x, (rank + 1) % 3)
        assert_same(group.recv(blank(x), (rank - 1) % 3), stack[rank - 1])

    on(3, body, transport)


@pytest.mark.parametrize("size", [3, 9])
def test_an_output_may_overlap_the_input(size):
    def body(group):
        rank = group.rank
        stack = np.arange(size * size * 20_000, dtype=np.int32).reshape(size, size, -1)
        for place in (rank, 0):
            x = stack[rank].copy()
            group.reduce_scatter(x, out=x[place : place + 1])
            assert_same(x[place], stack[:, rank].sum(0, np.int32))
            x = stack[0].copy()
            assert_same(group.scatter(x, out=x[place - 1]), stack[0, rank])
        for step in (1, -1):
            x = stack[rank].copy()
            assert_same(group.alltoall(x, out=x[::step]), stack[:, rank])

    on(size, body)


def test_messages_are_matched_by_tag_and_keep_their_order(transport):
    def body(group):
        large = np.arange(3_000_000, dtype=np.int32)
        if group.rank == 0:
            for tag, x in [(7, large), (1, large[:1]), (7, large + 1), (-2, large[5:9])]:
                group.send(x, 1, tag=tag)
        total = group.allreduce(np.ones(100_000, np.float32))
        if group.rank == 1:
            for tag, x in [(-2, large[5:9]), (7, large), (7, large + 1), (1, large[:1])]:
                assert_same(group.recv(np.empty_like(x), 0, tag=tag), x)
        return total[0]

    assert on(4, body, transport) == [4] * 4


def test_split(transport):
    def body(group):
        color = None if group.rank == 4 else group.rank % 2
        with group.split(color, key=-group.rank) or ringops.init() as part:
            group.barrier()
            with part.split(part.rank // 2) as pair:
                members = [each.allgather(np.int8(group.rank)).tolist() for each in (part, pair)]
        group.barrier()
        return members

    even, odd = [6, 2, 0], [5, 3, 1]
    assert on(7, body, transport) == [
        [even, [0]],
        [odd, [1]],
        [even, [6, 2]],
        [odd, [5, 3]],
        [[4], [4]],
        [odd, [5, 3]],
        [even, [6, 2]],
    ]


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


@pytest.mark.parametrize(("size", "count"), [(5, 100), (5, 300_000), (11, 100)])
def test_every_rank_ends_with_the_same_bits(size, count):
    def body(group):
        return group.allreduce(np.random.default_rng(group.rank).standard_normal(count, np.float32))

    results = on(size, body)
    assert len({result.tobytes() for result in results}) == 1
    terms = [np.random.default_rng(r).standard_normal(count, np.float32) for r in range(size)]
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
        op = ringops.ReductionFunction(largest_magnitude)
        for dtype in ALL_DTYPES:
            stack = everyone(group, 30_000, dtype)
            expected = np.abs(stack).max(0) if size > 1 else stack[0].copy()
            x = np.repeat(stack[group.rank], 2)[::2]
            assert same(group.reduce_scatter(x, op), np.split(expected, size)[group.rank])
            if (reduced := group.reduce(x.copy(), op)) is not None:
                assert same(reduced, expected)
            assert group.allreduce(x, op) is x
            assert same(x, expected)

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
        context = native.join_at(f"file://{tmp_path}", native.JoinOptions(rank, 2))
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
        for dtype in (torch.bfloat16, torch.float8_e4m3fn, torch.complex64):
            rows = torch.tensor([[1.0], [2.0]]).to(dtype)
            row = group.scatter(rows if group.rank == 0 else None)
            parts = group.allgatherv(row)
            assert [(part.dtype, part.item()) for part in parts] == [(dtype, 1), (dtype, 2)]
        return gathered, x

    for gathered, x in on(2, body):
        assert torch.equal(gathered, torch.tensor([1.0, 2.0])[:, None, None].expand(2, 2, 3))
        assert x.tolist() == [[3] * 3, [2] * 3]

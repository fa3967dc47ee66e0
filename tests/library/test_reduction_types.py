"""Reductions of every kind of value."""

import math

import numpy as np
import pytest
from ranks import on
from test_collectives import same

import ringops

UFUNCS = {"sum": np.add, "product": np.multiply, "min": np.minimum, "max": np.maximum} | {
    name: getattr(np, name)
    for name in (f"{kind}_{op}" for kind in ("logical", "bitwise") for op in ("and", "or", "xor"))
}


@pytest.mark.parametrize(("size", "longest"), [(1, 70), (3, 20_003), (9, 70)])
def test_bools_integers_and_complex_numbers_match_numpy(size, longest):
    def body(group):
        rank, random = group.rank, np.random.default_rng(0)
        for dtype in map(np.dtype, ["?", "u1", "u2", "u4", "u8", "i1", "i8", "c8", "c16"]):
            for count in (1, longest):
                if dtype.kind == "c":
                    parts = random.integers(-2, 3, (2, size, count))
                    stack, ops = (parts[0] + 1j * parts[1]).astype(dtype), ["sum", "product"]
                else:
                    bits = random.integers(0, 2**64, (size, count), np.uint64)
                    stack, ops = (bits * (bits % 3 != 0)).astype(dtype), UFUNCS
                for op in ops:
                    prefixes = UFUNCS[op].accumulate(stack).astype(dtype)
                    out = np.zeros(2 * count, dtype)[::2]
                    assert group.allreduce(stack[rank], op, out=out) is out
                    assert np.array_equal(out, prefixes[-1]), (dtype, op, count)
                    assert np.array_equal(group.scan(stack[rank].copy(), op), prefixes[rank]), (
                        dtype,
                        op,
                    )
        assert group.allreduce(np.complex64([size + 2j * size]) * (rank == 0), "mean") == 1 + 2j

    on(size, body)


@pytest.mark.parametrize("count", [5, 100_001])
def test_out_leaves_the_input_alone_and_may_overlap_it(count, transport):
    def body(group):
        for call, ranks in [(group.allreduce, 3), (group.scan, group.rank + 1)]:
            values = (np.arange(count) % 50).astype(np.float16)
            x = values.copy()
            assert same(call(x, out=np.empty_like(x)), values * ranks) and same(x, values)
            assert same(call(x, out=x[::-1]), values * ranks)

    on(3, body, transport)


def test_min_with_location_on_records():
    pair = np.dtype([("value", "f8"), ("rank", "i4")])  # 12 bytes, which divide no message.

    def lower(acc, x):
        better = (x["value"] < acc["value"]) | (x["value"] == acc["value"]) & (
            x["rank"] < acc["rank"]
        )
        acc[better] = x[better]

    def body(group):
        op, values = (
            ringops.ReductionFunction(lower),
            np.random.default_rng(1).integers(0, 9, (3, 30_000)),
        )
        x = np.rec.fromarrays([values[group.rank], np.full(30_000, group.rank)], dtype=pair)
        expected = np.rec.fromarrays([values.min(0), values.argmin(0)], dtype=pair).tolist()
        assert group.allreduce(x[0], op).tolist() == expected[0]
        assert group.reduce_scatter(x, op).tolist() == expected[10_000 * group.rank :][:10_000]
        assert group.allreduce(x[::-1], op, async_op=True).wait().tolist() == expected[::-1]
        dates = np.array([group.rank], "M8[D]")
        latest = ringops.ReductionFunction(lambda acc, x: np.maximum(acc, x, out=acc))
        assert str(group.allreduce(dates, latest)[0]) == "1970-01-03"

    on(3, body)


def test_numbers():
    def body(group):
        rank = group.rank

        def check(result, expected):
            assert (type(result), result) == (type(expected), expected)

        check(group.allreduce(2**100 + rank), 3 * 2**100 + 3)
        check(group.allreduce([0, 0.5, 1][rank]), 1.5)
        check(group.allreduce(rank == 1), 1)
        check(group.allreduce(rank * 1j, "mean"), 1j)
        check(group.allreduce(rank // 2, "mean", async_op=True).wait(), 1 / 3)
        check(group.allreduce(rank > 0, "logical_and"), False)
        check(group.allreduce(-(1 << rank), "bitwise_xor"), -3)
        assert math.isnan(group.allreduce([1, math.nan, 2][rank], "max"))
        check(group.scan(rank + 2, "product"), [2, 6, 24][rank])
        check(group.reduce(rank, "max", root=1), 2 if rank == 1 else None)
        check(group.allreduce(np.float16(60_000), "mean"), np.float16(60_000))
        check(group.allreduce(np.uint8(100)), np.uint8(44))
        check(group.allreduce(np.float32(0.25) if rank else 0), np.float32(0.5))
        gcd = ringops.ReductionFunction(lambda acc, x: np.gcd(acc, x, out=acc))
        check(group.allreduce(12 + 6 * rank, gcd), 6)
        with pytest.raises(ringops.MismatchError, match="rank 2 has number max"):
            group.allreduce(1, "max" if rank == 2 else "sum")

    on(3, body)


MISTAKES = [
    (TypeError, lambda g: g.allreduce([1.0])),
    (TypeError, lambda g: g.allreduce(np.ones(2, int), "mean")),
    (TypeError, lambda g: g.allreduce(np.ones(2), "bitwise_or", async_op=True)),
    (TypeError, lambda g: g.allreduce(1.5, "bitwise_or")),
    (OverflowError, lambda g: g.allreduce(1 << 300)),
    (ValueError, lambda g: g.scan(np.ones(2), "mean")),
    (ValueError, lambda g: g.allreduce(np.frombuffer(bytes(8)))),
    (ValueError, lambda g: g.broadcast(np.ones(2), root=9)),
    (ValueError, lambda g: g.allgatherv(np.ones(()))),
    (ValueError, lambda g: g.send(np.ones(2), 9)),
    (ValueError, lambda g: g.recv(np.ones(2), g.rank)),
    (TypeError, lambda g: g.recv(status="here")),
    (TypeError, lambda g: g.allgather_object(x for x in ())),
    (TypeError, lambda g: g.split("red")),
]


def test_a_mistake_that_every_rank_makes_leaves_the_group_usable(transport):
    def body(group):
        for kind, call in MISTAKES:
            before = group.allreduce(np.ones(50_000), async_op=True)
            with pytest.raises(kind):
                call(group)
            assert (group.allreduce(np.ones(1))[0], before.wait()[0]) == (3, 3)
        for kind, call in MISTAKES * 100:
            with pytest.raises(kind):
                call(group)
        return group.sendrecv(np.int8(group.rank), (group.rank + 1) % 3).item()

    assert on(3, body, transport) == [2, 0, 1]

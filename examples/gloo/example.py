"""Runs Gloo's own ring allgather and allreduce across three processes."""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from typing import Any

import gloo
import gloo_core
import numpy as np

SIZE = 3


def larger_magnitude(total: Any, other: Any, count: int) -> None:
    for place in range(count):
        total[place] = max(total[place], other[place], key=abs)


def run_rank(rank: int, folder: str) -> list[str]:
    device = gloo_core.transport.tcp.CreateDevice("127.0.0.1")
    context = gloo_core.rendezvous.Context(rank, SIZE)
    context.connectFullMesh(gloo_core.rendezvous.FileStore(folder), device)

    lines = []
    for dtype in (np.float32, np.int32, np.int64, np.float16):
        inputs = [np.array([10 * rank + k], dtype) for k in (1, 2)]
        gathered = np.zeros(SIZE * len(inputs), dtype)
        gloo.AllgatherRing[dtype](context, inputs, gathered, 1).run()
        lines.append(f"allgather {gathered.dtype}: {gathered.astype(int).tolist()}")

    for name, function in (
        ("sum", gloo.ReductionFunctionFloat.sum),
        ("custom", gloo.ReductionFunctionFloat(gloo.CUSTOM, larger_magnitude)),
    ):
        values = np.array([rank + 1, -rank], np.float32)
        gloo.AllreduceRing_float(context, [values], len(values), function).run()
        lines.append(f"allreduce {name}: {values.tolist()}")
    return lines


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(SIZE, multiprocessing.get_context("spawn")) as pool:
            results = list(pool.map(run_rank, range(SIZE), [folder] * SIZE))
        print(*results[0], sep="\n")
        print("all ranks agree:", all(lines == results[0] for lines in results))
        try:
            gloo_core.rendezvous.FileStore(folder).wait(["nobody"], timedelta(milliseconds=1))
        except gloo.IoException as error:
            print("a timeout raises", type(error).__name__)


if __name__ == "__main__":
    main()

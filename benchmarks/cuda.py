"""Times the ops on a GPU beside PyTorch, CuPy and a device-to-device copy, and prints Markdown.

It needs NumPy and pytest alone, and leaves out a rival that is not installed. A turn queues several
calls into existing outputs and then waits for the device. Bandwidth counts each array once.
"""

import argparse
import importlib
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ringops
import ringops_native as native

Shape = tuple[int, ...]
Call = Callable[[], object]


@dataclass(frozen=True)
class Case:
    name: str
    inputs: list[Shape]
    outputs: list[Shape]
    ours: Callable[..., object]
    """Takes the arrays, then `stream`."""
    rival: Callable[..., object]
    """Takes NumPy, PyTorch or CuPy, then the arrays."""


def _add(a: Any, b: Any, out: Any, stream: int) -> None:
    ringops.add(a, b, out=out, stream=stream)


def _mul_backward(dc: Any, a: Any, b: Any, da: Any, db: Any, stream: int) -> None:
    ringops.mul_backward(dc, a, b, out=(da, db), stream=stream)


def _reduce(mode: str, x: Any, out: Any, stream: int) -> None:
    ringops.reduce(x, mode, 1, out=out, stream=stream)


def _rival_add(library: Any, a: Any, b: Any, out: Any) -> None:
    library.add(a, b, out=out)


def _rival_mul_backward(library: Any, dc: Any, a: Any, b: Any, da: Any, db: Any) -> None:
    library.multiply(dc, b, out=da)
    axes = tuple(axis for axis, extent in enumerate(b.shape) if extent == 1)
    library.sum(dc * a, axis=axes, keepdims=True, out=db)


def _rival_reduce(mode: str, library: Any, x: Any, out: Any) -> None:
    getattr(library, "amax" if mode == "max" else mode)(x, axis=1, out=out)


def cases(count: int) -> Iterator[Case]:
    """`count` elements, a multiple of 2**16, make up the largest array of each."""
    rows, images = (count // 4096, 4096), (count // 65536, 64, 32, 32)
    yield Case("add", [(count,), (count,)], [(count,)], _add, _rival_add)
    stretched: list[tuple[Shape, Shape]] = [
        (rows, (1, 4096)),
        (rows, (rows[0], 1)),
        ((count // 3 + 1, 3), (1, 3)),
        (images, (1, 64, 1, 1)),
    ]
    for a, b in stretched:
        yield Case("add", [a, b], [a], _add, _rival_add)
        yield Case("mul backward", [a, a, b], [a, b], _mul_backward, _rival_mul_backward)
    for shape in (
        (1, count, 1),
        (*rows, 1),
        (1, *rows),
        (count // 4, 4, 1),
        (1, count // 4, 4),
        (count // 65536, 256, 256),
    ):
        for mode in ("sum", "max", "mean"):
            ours, rival = partial(_reduce, mode), partial(_rival_reduce, mode)
            yield Case(mode, [shape], [(shape[0], shape[2])], ours, rival)


def installed(name: str) -> Any:
    try:
        module = importlib.import_module(name)
    except ImportError:
        return None
    return module if module.cuda.is_available() else None


def seconds(call: Call, repeats: int) -> float:
    call()
    native.synchronize(0)
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    native.synchronize(0)
    return (time.perf_counter() - start) / repeats


def race(case: Case, dtype: str, options: argparse.Namespace) -> str:
    """A row of the table."""
    random = np.random.default_rng(0)
    values = (random.random(1 << 16) - 0.5).astype(dtype)
    host = [np.resize(values, shape).copy() for shape in case.inputs + case.outputs]
    torch, cupy = installed("torch"), installed("cupy")
    calls: dict[str, Call] = {}
    if cupy:
        calls["CuPy"] = partial(case.rival, cupy, *map(cupy.asarray, host))
    if torch:
        arrays = [torch.from_numpy(array).cuda() for array in host]
        calls["PyTorch"] = partial(case.rival, torch, *(array.clone() for array in arrays))
    else:
        arrays = list(map(importlib.import_module("device").DeviceArray, host))
    calls["ours"] = partial(case.ours, *arrays, 0)

    expected = [array.astype(np.float64) for array in host]
    case.rival(np, *expected)
    calls["ours"]()
    for array, right in list(zip(arrays, expected, strict=True))[len(case.inputs) :]:
        actual = array.cpu().numpy() if torch else array.get()
        if not np.allclose(actual, right.astype(dtype), 2e-3, 1e-2):
            sys.exit(f"{case.name} of {case.inputs}: ringops gave a wrong result")

    moved = sum(array.nbytes for array in host)
    source, target = native.DeviceBuffer(moved // 2), native.DeviceBuffer(moved // 2)
    calls["copy"] = partial(target.copy_from, source)
    turns = [
        {name: seconds(call, options.repeats) for name, call in calls.items()}
        for _ in range(options.rounds)
    ]
    times = {name: statistics.median(turn[name] for turn in turns) for name in calls}
    ours = times["ours"]
    rivals = [f"{times[name] / ours:.2f}x" if name in times else "" for name in ("PyTorch", "CuPy")]
    shapes = ", ".join(map(str, case.inputs[-2:]))
    cells = [dtype, case.name, shapes, f"{moved / ours / 1e9:.3g}", f"{times['copy'] / ours:.0%}"]
    return f"| {' | '.join(cells + rivals)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=float, default=256, help="the size of the largest array")
    parser.add_argument("--rounds", type=int, default=7, help="turns that each candidate takes")
    parser.add_argument("--repeats", type=int, default=20, help="calls in a turn")
    options = parser.parse_args()
    if not ringops.info()["cuda_devices"]:
        sys.exit("This needs a GPU, and ringops built with CUDA.")
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "library"))
    np.seterr(over="ignore")  # Some float16 sums are rightly infinite.

    if torch := installed("torch"):
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}.\n")
    print(
        "| Dtype | Op | Shapes | GB/s | Of a copy | Over PyTorch | Over CuPy |\n" + "|---" * 7 + "|"
    )
    for dtype in ("float32", "float16"):
        count = math.ceil(options.mib * 16 / np.dtype(dtype).itemsize) << 16
        for case in cases(count):
            print(race(case, dtype, options), flush=True)


if __name__ == "__main__":
    main()

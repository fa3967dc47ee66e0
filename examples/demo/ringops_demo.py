"""An add, a reduce and a four-process ring allgather, through the generated bindings."""

import numpy as np
from numpy.typing import NDArray

import ringops


def gather(group: ringops.Group) -> NDArray[np.int32]:
    mine = np.array([group.rank, 10 * group.rank], np.int32)
    gathered: NDArray[np.int32] = group.allgather(mine, algorithm="ring")
    return gathered


def main() -> None:
    info = ringops.info()
    print(f"ringops: {info['isa']} kernels on {info['threads']} threads")

    column = np.array([[1], [2]], np.float32)
    row = np.array([10, 20, 30], np.float32)
    total = ringops.add(column, row)
    print(f"add({column.tolist()}, {row.tolist()}) = {total.tolist()}")
    print(f"reduce(that, 'sum', axis=1) = {ringops.reduce(total, 'sum', axis=1).tolist()}")

    print("ring allgather of [rank, 10 * rank] on 4 processes:")
    for rank, gathered in enumerate(ringops.spawn(gather, 4)):
        print(f"  rank {rank} has {gathered.tolist()}")


if __name__ == "__main__":
    main()

"""Heat flow in a plate, whose rows are shared among the ranks.

Each step works on the inner rows while the edge rows travel. halo_mpi4py.py is the same program for
mpi4py, and prints the same.

    ringops run -n 3 examples/mpi_ports/halo.py
"""

import numpy as np
from problems import STEPS, relax, report, rows_of

import ringops


def main() -> None:
    with ringops.init() as group:
        rank, size = group.rank, group.size
        plate = rows_of(rank, size)
        after = plate.copy()
        # Each neighbour, the row that it needs, and the row that it fills.
        sides = [side for side in [(rank - 1, 1, 0), (rank + 1, -2, -1)] if 0 <= side[0] < size]
        for _ in range(STEPS):
            requests = [group.recv(plate[halo], peer, async_op=True) for peer, _, halo in sides]
            requests += [group.send(plate[edge], peer, async_op=True) for peer, edge, _ in sides]
            relax(plate[1:-1], after[1:-1])
            for request in requests:
                request.wait()
            relax(plate[:3], after[:3])
            relax(plate[-3:], after[-3:])
            plate, after = after, plate
        change = group.allreduce(float(np.abs(plate - after)[1:-1].max()), "max")
        blocks = group.gatherv(plate[1:-1])
        if rank == 0:
            report(np.concatenate(blocks), change)


if __name__ == "__main__":
    main()

"""halo.py, for mpi4py.

mpirun -n 3 python examples/mpi_ports/halo_mpi4py.py
"""

import numpy as np
from mpi4py import MPI
from problems import STEPS, relax, report, rows_of


def main() -> None:
    world = MPI.COMM_WORLD
    rank, size = world.rank, world.size
    plate = rows_of(rank, size)
    after = plate.copy()
    sides = [side for side in [(rank - 1, 1, 0), (rank + 1, -2, -1)] if 0 <= side[0] < size]
    for _ in range(STEPS):
        requests = [world.Irecv(plate[halo], peer) for peer, _, halo in sides]
        requests += [world.Isend(plate[edge], peer) for peer, edge, _ in sides]
        relax(plate[1:-1], after[1:-1])
        MPI.Request.Waitall(requests)
        relax(plate[:3], after[:3])
        relax(plate[-3:], after[-3:])
        plate, after = after, plate
    change = world.allreduce(float(np.abs(plate - after)[1:-1].max()), MPI.MAX)
    blocks = world.gather(plate[1:-1])
    if rank == 0:
        report(np.concatenate(blocks), change)


if __name__ == "__main__":
    main()

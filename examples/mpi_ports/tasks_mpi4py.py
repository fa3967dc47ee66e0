"""tasks.py, for mpi4py.

mpirun -n 4 python examples/mpi_ports/tasks_mpi4py.py
"""

from mpi4py import MPI
from problems import TASKS, count_primes

WORK, STOP = 1, 2


def master(world: MPI.Comm) -> None:
    tasks, results, status = list(TASKS), {}, MPI.Status()
    workers = world.size - 1
    while workers:
        results.update(world.recv(status=status))
        if tasks:
            world.send(tasks.pop(), status.source, tag=WORK)
        else:
            world.send(None, status.source, tag=STOP)
            workers -= 1
    for task in TASKS:
        print(f"{results[task]} primes from {task.start} to {task.stop}")


def worker(world: MPI.Comm) -> None:
    status = MPI.Status()
    world.send({}, 0)
    while True:
        task = world.recv(source=0, status=status)
        if status.tag == STOP:
            return
        world.send({task: count_primes(task)}, 0)


if __name__ == "__main__":
    (master if MPI.COMM_WORLD.rank == 0 else worker)(MPI.COMM_WORLD)

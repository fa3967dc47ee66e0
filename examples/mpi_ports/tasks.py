"""A master that deals tasks to whichever worker is free.

tasks_mpi4py.py is the same program for mpi4py, and prints the same.

    ringops run -n 4 examples/mpi_ports/tasks.py
"""

from problems import TASKS, count_primes

import ringops

WORK, STOP = 1, 2


def master(group: ringops.Group) -> None:
    tasks, results, status = list(TASKS), {}, ringops.Status()
    workers = group.size - 1
    while workers:
        results.update(group.recv_object(status=status))
        if tasks:
            group.send_object(tasks.pop(), status.source, tag=WORK)
        else:
            group.send_object(None, status.source, tag=STOP)
            workers -= 1
    for task in TASKS:
        print(f"{results[task]} primes from {task.start} to {task.stop}")


def worker(group: ringops.Group) -> None:
    status = ringops.Status()
    group.send_object({}, 0)
    while True:
        task = group.recv_object(0, tag=None, status=status)
        if status.tag == STOP:
            return
        group.send_object({task: count_primes(task)}, 0)


def main() -> None:
    with ringops.init() as group:
        if group.size < 2:
            raise SystemExit("this needs a master and at least one worker")
        (master if group.rank == 0 else worker)(group)


if __name__ == "__main__":
    main()

"""Jobs under the real launchers. srun's is made from the variables that Slurm documents."""

import os
import signal
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from ranks import PATIENCE, free_port, run_ranks

import ringops

BIN = Path(sys.executable).parent
REPORT = """
    import numpy as np, ringops
    for turn in range(2):
        with ringops.init() as group:
            total = group.allreduce(np.full(100_000, group.rank + 1.0))
            links = [group.transport_to(rank) for rank in range(group.size)]
    print(f"rank {group.rank} of {group.size}: {total[-1]}, {links.count('shm')} near\\n", end="")
"""
REPORTS = [f"rank {rank} of 3: 6.0, 2 near" for rank in range(3)]


@pytest.fixture
def script(tmp_path):
    def write(source):
        (tmp_path / "job.py").write_text(textwrap.dedent(source))
        return tmp_path / "job.py"

    return write


@pytest.fixture
def mpirun(require):
    require.module("mpi4py")
    local = ["--mca", "oob_tcp_if_include", "lo", "--mca", "btl", "self,vader"]
    return [require.program("mpirun"), "--allow-run-as-root", "--oversubscribe", *local]


def launch(*command, status=0, **options):
    command = list(map(str, command))
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return sorted(result.stdout.splitlines()), result.stderr


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def assert_all_end(pids):
    end = time.monotonic() + PATIENCE
    while any(map(is_running, pids)):
        assert time.monotonic() < end
        time.sleep(0.02)


def test_ringops_run(script):
    lines, _ = launch(BIN / "ringops", "run", "-n", 3, script(REPORT))
    assert lines == [f"[{rank}] {report}" for rank, report in enumerate(REPORTS)]


def test_ringops_run_passes_arguments_and_input_and_keeps_lines_whole(script):
    job = script("""
        import os, sys, time
        print("one", end=" ", flush=True)
        time.sleep(0.05)
        print(sys.argv[1:], repr(sys.stdin.read()))
        os.write(2, b"no newline")
    """)
    command = [sys.executable, "-m", "ringops", "run", "-n", 2, "-m", "job", "-n", "a b"]
    lines, errors = launch(*command, input="typed", cwd=job.parent)
    assert lines == ["[0] one ['-n', 'a b'] 'typed'", "[1] one ['-n', 'a b'] ''"]
    assert sorted(errors.splitlines()) == ["[0] no newline", "[1] no newline"]


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [("sys.exit(3)", 3, "exited with status 3"), ("os.abort()", 134, "was killed by signal 6")],
)
def test_ringops_run_stops_the_rest_after_a_failure(script, tmp_path, failure, status, message):
    job = script(f"""
        import os, subprocess, sys, time, ringops
        group = ringops.init()
        print(os.getpid(), subprocess.Popen(["sleep", "600"]).pid)
        group.barrier()
        if group.rank == 1:
            {failure}
        group.barrier() if group.rank == 0 else time.sleep(600)
    """)
    lines, errors = launch(BIN / "ringops", "run", "-n", 3, job, status=status, cwd=tmp_path)
    assert f"ringops run: rank 1 {message}" in errors
    assert "[0] ringops.PeerLostError: rank 1 exited" in errors
    assert len(lines) == 3
    assert_all_end([pid for line in lines for pid in line.split()[1:]])


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_ranks_end_with_ringops_run(tmp_path, number, status):
    command = [BIN / "ringops", "run", "-n", "2", "sh", "-c", "echo $$; exec sleep 600"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as launcher:
        pids = [launcher.stdout.readline().split()[1] for _ in range(2)]
        launcher.send_signal(number)
    assert launcher.returncode == status
    assert_all_end(pids)


def test_ringops_info():
    lines, _ = launch(BIN / "ringops", "info")
    assert f"isa: {ringops.info()['isa']}" in lines
    assert {line.partition(":")[0] for line in lines} == set(ringops.info())


def test_torchrun_with_a_restart(require, script):
    require.module("torch")
    job = script(
        REPORT.replace(
            "    print(",
            "    import os\n"
            "    if os.environ['TORCHELASTIC_RESTART_COUNT'] == '0': raise SystemExit(1)\n"
            "    print(",
        )
    )
    local = ["--master-addr", "127.0.0.1", "--master-port", free_port(), "--max-restarts", 1]
    # As if under srun, which torchrun must take precedence over.
    outer = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}
    lines, _ = launch(BIN / "torchrun", *local, "--nproc-per-node", 3, job, env=os.environ | outer)
    assert lines == REPORTS


def test_mpirun(mpirun, script):
    assert launch(*mpirun, "-n", 3, sys.executable, script(REPORT))[0] == REPORTS


def test_the_mpi_transport_does_not_run_alone_under_another_launcher(mpirun, script):
    job = script("import ringops; ringops.init(transport='mpi')")
    quiet = {"OMPI_MCA_btl": "self", "OMPI_MCA_ess_singleton_isolated": "1"}
    hydra = {"PMI_RANK": "1", "PMI_SIZE": "2"}
    _, errors = launch(sys.executable, job, status=1, env=os.environ | quiet | hydra)
    assert "this is rank 1 of 2, but MPI has rank 0 of 1" in errors


def test_the_mpi_transport(mpirun, script):
    job = script("""
        import time, numpy as np, pytest, ringops
        from ranks import Waiting, await_true
        from test_collectives import check_moves, check_reductions, everyone

        with ringops.init(transport="mpi", timeout=30) as world:
            assert world.transport_to((world.rank + 1) % 3) == "mpi"
            for group in (world, world.split(world.rank % 2)):
                for count in (0, 5, 700_001):
                    stack = everyone(group, count, np.float32)
                    check_reductions(group, stack, ["sum"], "auto")
                    check_moves(group, stack, "auto")
                check_moves(Waiting(group), stack, "auto")
                before = group.recv(None, None, tag=None, async_op=True)
                sent = group.send(stack, (group.rank + 1) % group.size, async_op=True)
                total = group.allreduce(np.ones(10**6), async_op=True)
                await_true(lambda: before.done() and sent.done() and total.done())
                assert (before.wait().shape, total.wait()[0]) == (stack.shape, group.size)

            faults = {
                ringops.MismatchError: lambda group: group.allreduce(np.ones(10**6)),
                ringops.PeerLostError: lambda group: group.close(),
            }
            for kind, misbehave in faults.items():
                group = world.split(0)
                try:
                    misbehave(group) if group.rank == 1 else group.allreduce(np.ones(4))
                except kind as error:
                    print(f"{kind.__name__} {error.ranks}\\n", end="")

            group = ringops.init(transport="mpi", timeout=2)
            if world.rank != 1:
                for wait in (group.barrier, lambda: ringops.init(transport="mpi", timeout=2)):
                    with pytest.raises(ringops.CollectiveTimeout, match="for rank 1"):
                        wait()
            world.barrier()
    """)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    lines, _ = launch(*mpirun, "-n", 3, sys.executable, job, env=environment)
    assert lines == ["MismatchError [1]"] * 3 + ["PeerLostError [1]"] * 2


def test_ctrl_c_inside_the_mpi_transport(mpirun, script):
    job = script("""
        import itertools, numpy as np, pytest, ringops
        from ringops._mpi import MpiTransport

        def interrupted(method):
            calls = itertools.count()
            def stand_in(*arguments):
                if next(calls) == 0:
                    raise KeyboardInterrupt
                return method(*arguments)
            return stand_in

        world = ringops.init(transport="mpi")
        for name in ("post", "unsent", "fetch"):
            group = world.split(0)
            if group.rank == 1:
                setattr(MpiTransport, name, interrupted(getattr(MpiTransport, name)))
            with pytest.raises(KeyboardInterrupt if group.rank == 1 else ringops.PeerLostError):
                group.allreduce(np.ones(10**6))
        world.barrier()
    """)
    launch(*mpirun, "-n", 2, sys.executable, job)


def place_under(variables):
    def member():
        os.environ.update({name: str(value) for name, value in variables.items()})
        with ringops.init() as group:
            group.barrier()
            return group.rank, group.size

    return member


@pytest.mark.parametrize(
    ("rank_variable", "size_variable"),
    [
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
        ("SLURM_PROCID", "SLURM_NTASKS"),
        ("PMI_RANK", "PMI_SIZE"),
    ],
)
def test_the_variables_of_srun_and_mpich(tmp_path, rank_variable, size_variable):
    job = {"SLURM_JOB_ID": 7, "SLURM_NTASKS": 8, "RINGOPS_ADDRESS": f"file://{tmp_path}"}
    ranks = {r: place_under(job | {rank_variable: r, size_variable: 2}) for r in range(2)}
    assert run_ranks(ranks) == {0: (0, 2), 1: (1, 2)}


def test_the_variables_of_pytorch_set_by_hand():
    job = {"WORLD_SIZE": 2, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
    ranks = {rank: place_under(job | {"RANK": rank}) for rank in range(2)}
    assert run_ranks(ranks) == {0: (0, 2), 1: (1, 2)}


def test_torchrun_on_hosts_that_have_restarted_unequally(require):
    distributed = require.module("torch.distributed")
    with socket.create_server(("127.0.0.1", 0)) as server:
        host, port = server.getsockname()
        job = {"WORLD_SIZE": 2, "MASTER_ADDR": host, "MASTER_PORT": port}
        job["TORCHELASTIC_USE_AGENT_STORE"] = True

        def agent():
            store = distributed.TCPStore(
                host, port, is_master=True, wait_for_workers=False, master_listen_fd=server.fileno()
            )
            store.wait(["never"])

        ranks = {
            r: place_under(job | {"RANK": r, "TORCHELASTIC_RESTART_COUNT": r}) for r in range(2)
        }
        assert run_ranks(ranks | {"agent": agent}, silent=["agent"]) == {0: (0, 2), 1: (1, 2)}


def test_srun_needs_an_address_but_a_batch_script_is_alone():
    batch = {"SLURM_JOB_ID": 7, "SLURM_NTASKS": 4, "SLURM_PROCID": 0}
    step = batch | {"SLURM_STEP_NUM_TASKS": 4}
    outcomes = run_ranks({"batch": place_under(batch), "step": place_under(step)})
    assert outcomes["batch"] == (0, 1)
    assert "under srun, but it gives no address: set RINGOPS_ADDRESS" in str(outcomes["step"])


@pytest.mark.parametrize(
    ("name", "start"), [("halo", "mean 1.000"), ("tasks", "303 primes from 0")]
)
def test_a_port_prints_what_it_does_under_mpi4py(mpirun, name, start):
    folder = Path(__file__).parents[2] / "examples" / "mpi_ports"
    theirs, _ = launch(*mpirun, "-n", 3, sys.executable, folder / f"{name}_mpi4py.py")
    ours, _ = launch(sys.executable, "-m", "ringops", "run", "-n", 4, folder / f"{name}.py")
    assert [line.removeprefix("[0] ") for line in ours] == theirs
    assert any(line.startswith(start) for line in theirs)

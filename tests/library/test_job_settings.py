"""Arguments, variables and addresses as people type them, and jobs beyond the limits."""

import os
import re
import sys
from importlib import metadata

import numpy as np
import pytest
from ranks import free_port, run_ranks

import ringops
from ringops.__main__ import _parser

RINGOPS = (sys.executable, "-m", "ringops")
ODD = 'it\'s "a b" é $(touch x);'


def total_under(variables, **arguments):
    def member():
        os.environ.update({name: str(value) for name, value in variables.items()})
        with ringops.init(**arguments) as group:
            return group.allreduce(np.ones(1)).item()

    return member


def test_help_and_version(capped):
    assert capped(*RINGOPS, "--version").stdout == f"ringops {metadata.version('cffi-bindgen')}\n"
    bare = capped(*RINGOPS)
    assert (bare.returncode, bare.stderr.split()[:2]) == (2, ["usage:", "ringops"])


@pytest.mark.parametrize("command", ["info", "run"])
def test_each_commands_help_has_an_example(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        _parser().parse_args([command, "--help"])
    assert re.search(f"Example: .*ringops {command}", capsys.readouterr().out)


def test_words_reach_the_program_as_they_were_typed(capped, tmp_path):
    script = tmp_path / f"-{ODD}.py"
    script.write_text(
        "import sys, ringops; ringops.init().barrier(); print(ascii(sys.argv[1:]))",
    )
    words = ["--", "--host", "--h", "--version", "-n", "", ODD, "*"]
    command = ["run", "-n", "2", "--address", f"file://{tmp_path}/{ODD}", "--", script.name, *words]
    result = capped(*RINGOPS, *command, cwd=tmp_path, LC_ALL="C")
    assert sorted(result.stdout.splitlines()) == [f"[{rank}] {words!a}" for rank in range(2)]
    assert sorted(os.listdir(tmp_path)) == [script.name, ODD]


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        ("-n 0", {}, "a job has 1 to 4096 ranks"),
        (f"-n {10**30}", {}, "a job has 1 to 4096 ranks"),
        ("-n 65 --hosts 64", {}, "a job has 1 to 4096 ranks"),
        ("-n 2 --hosts 2", {}, "several hosts need --address"),
        ("-n 2 --hosts 2 --host-rank 2", {}, "--host-rank is 2; expected 0 to 1"),
        ("-n 2 --address 127.0.0.1:5000", {}, "expected 'tcp://host:port'"),
        ("-n 2", {"RINGOPS_INTERFACE": "nothing0"}, "name or address 'nothing0'"),
        ("-n 2 absent.py", {}, "there is no script or command 'absent.py'"),
    ],
)
def test_ringops_run_starts_nothing_that_cannot_work(
    capped, tmp_path, arguments, variables, message
):
    result = capped(*RINGOPS, "run", *arguments.split(), "touch", "x", cwd=tmp_path, **variables)
    assert (result.returncode, os.listdir(tmp_path)) == (2, [])
    assert message in result.stderr


def test_the_limit_on_open_files_is_raised_or_named(capped, tmp_path):
    def under(limit):
        command = [*RINGOPS, "run", "-n", "40", "touch", "x"]
        return capped("sh", "-c", f'ulimit {limit} 64 && exec "$@"', "sh", *command, cwd=tmp_path)

    refused = under("-n")
    assert (refused.returncode, os.listdir(tmp_path)) == (1, [])
    assert "open files, but `ulimit -Hn` is 64" in refused.stderr
    assert (under("-Sn").returncode, os.listdir(tmp_path)) == (0, ["x"])


def test_init_and_spawn_refuse_at_once_and_start_nothing(capped, tmp_path):
    calls = {
        "init(0, 4097, address)": "size is 4097; expected 1 to 4096",
        "init(0, 10**30, address)": f"size is {10**30}; expected 1 to 4096",
        "init(2**40, 2, address)": f"rank is {2**40}; expected 0 to 1",
        "init('0', 2, address)": "rank must be an integer, not '0'",
        "init(0, 2, address, timeout=None)": "timeout must be a number of seconds, not None",
        "spawn(repr, 10**9)": "n is 1000000000; expected 1 to 4096",
        "spawn(2, repr)": "fn must be callable, not 2",
        "spawn(repr, 2, timeout=-1)": "timeout is -1 s",
        "spawn(repr, 2, transport='udp')": "unknown transport 'udp'",
        "spawn(repr, 2, start_method='forkserver')": "expected fork or spawn",
        "spawn(repr, 4096)": "open files, but `ulimit -Hn` is 256",
    }
    program = f"""
import os, resource, sys
from ringops import init, spawn
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
os.register_at_fork(before=lambda: print("forked"))
address = "file://{tmp_path}/job"
for call in sys.argv[1:]:
    try:
        eval(call)
    except (OSError, TypeError, ValueError) as error:
        print(error)
"""
    lines = capped(sys.executable, "-c", program, *calls).stdout.splitlines()
    for line, message in zip(lines, calls.values(), strict=True):
        assert message in line
    assert os.listdir(tmp_path) == []


def test_variables_from_a_file_with_stray_spaces_and_line_ends():
    clean = {
        "RINGOPS_SIZE": 2,
        "RINGOPS_ADDRESS": f"tcp://127.0.0.1:{free_port()}",
        "RINGOPS_TOKEN": "a sécret\udcff",
        "RINGOPS_INTERFACE": "lo",
    }
    untidy = {name: f" {value}\r" for name, value in clean.items()}
    untidy["RINGOPS_ADDRESS"] = f"{clean['RINGOPS_ADDRESS']}/\r\n"
    ranks = {
        0: total_under(clean | {"RINGOPS_RANK": 0}, timeout=np.float32(20)),
        1: total_under(untidy | {"RINGOPS_RANK": "1\r"}, timeout=20),
    }
    assert run_ranks(ranks) == {0: 2, 1: 2}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"RINGOPS_SIZE": 2}, "RINGOPS_SIZE=2 is set, but RINGOPS_RANK is not"),
        ({"RINGOPS_RANK": 1}, "RINGOPS_RANK=1 is set, but RINGOPS_SIZE is not"),
        ({"WORLD_SIZE": 2}, "WORLD_SIZE=2 is set, but RANK is not"),
        ({"RANK": "$ID", "WORLD_SIZE": 2}, "RANK is '$ID'; expected a whole number"),
        ({"RANK": 2, "WORLD_SIZE": 2}, "RANK is 2; expected 0 to 1"),
        ({"PMI_RANK": 0, "PMI_SIZE": 10**10}, "PMI_SIZE is 10000000000; expected 1 to 4096"),
    ],
)
def test_a_wrong_variable_is_named(monkeypatch, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(ValueError, match=re.escape(message)):
        ringops.init()


def test_a_timeout_names_the_address(tmp_path):
    for rank in range(2):
        with pytest.raises(ringops.CollectiveTimeout, match=f"to join at file://{tmp_path}$"):
            ringops.init(rank, 2, f"file://{tmp_path}", timeout=0.01)

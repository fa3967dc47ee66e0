"""Callbacks and errors while the interpreter shuts down, and after."""

import os
import subprocess
import sys

import pytest

TRY_BOTH = """
def try_both(m):
    try:
        m.fail()
    except ValueError as error:
        write(1, b"%d %s\\n" % (m.call(lambda: 5), str(error).encode()))
"""
BUSY = """
import exit as m, threading
called = threading.Event()
m.busy_{}(lambda: called.set() or 1)
called.wait()
"""
DAEMON = """
import contextlib, exit as m, threading
def loop():
    while True:
        with contextlib.suppress(ValueError):
            {}
        started.set()
started = threading.Event()
threading.Thread(target=loop, daemon=True).start()
started.wait()
"""
PROGRAMS = {
    "earlier handler": (
        f"from os import write; import atexit\n{TRY_BOTH}"
        "atexit.register(lambda: try_both(m)); import exit as m",
        "5 refused\n",
    ),
    "import in a handler": (
        f"from os import write; import atexit\n{TRY_BOTH}"
        "atexit.register(lambda: try_both(__import__('exit')))",
        "5 refused\n",
    ),
    "finaliser": (
        f"from os import write; import exit as m\n{TRY_BOTH}"
        "class Last:\n  def __del__(self): try_both(m)\nlast = Last()",
        "5 refused\n",
    ),
    "finaliser that needs the wrappers": (
        "from os import write; import exit as m\n"
        "class Last:\n  def __del__(self):\n    try: m.call(5)\n"
        "    except TypeError as error: write(1, str(error).encode()[:16])\nlast = Last()",
        "call(): argument",
    ),
    "finaliser behind a kept callback": (
        "from os import write; import exit as m\nWORD = b'seen'\n"
        "class Last:\n  def __del__(self): write(1, WORD + b' %d ' % m.call(lambda: 5))\n"
        "last = Last(); m.late_function(lambda: 7)",
        "seen 5 late 0\n",
    ),
    "file behind a kept callback": (
        "import exit as m\nfile = open(1, 'w', closefd=False); file.write('flushed ')\n"
        "m.late_pointer(lambda: file.write('never'))",
        "flushed late 0\n",
    ),
    "static destructors": (
        "import exit as m\n"
        "for late in (m.late_function, m.late_pointer, m.late_real): late(lambda: 7)",
        "late 0\n" * 3,
    ),
    "cleared handlers": (
        "import atexit, exit as m; atexit._clear(); m.late_pointer(lambda: 7)\n"
        "print(m.call(lambda: 5), flush=True)",
        "5\nlate 0\n",
    ),
    "thread with a function": (BUSY.format("function"), "joined\n"),
    "thread with a pointer": (BUSY.format("pointer"), "joined\n"),
    "daemon that calls back": (DAEMON.format("assert m.call(lambda: 5) == 5"), ""),
    "daemon that fails": (DAEMON.format("m.fail()"), ""),
}


@pytest.mark.parametrize("switch", ["0", "1"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_process_ends_cleanly(m, packages, name, switch):
    program, output = PROGRAMS[name]
    environment = os.environ | {"PYTHONPATH": str(packages), "BINDGEN_PURE_CFFI": switch}
    command = [sys.executable, "-c", program]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stderr, ended.stdout) == (0, "", output)


def test_arguments_pass_with_a_gate_and_without(m):
    seen = []
    # There are fewer gates than this.
    for _ in range(20):
        assert m.mix(lambda *arguments: seen.append(arguments) or 1.5) == 1.5
    assert seen == [(-1, 0.5, 2**40, 0.25, True, "six")] * 20
    assert m.many(lambda *numbers: int("".join(map(str, numbers)))) == 1234567

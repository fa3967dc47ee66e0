import os
import subprocess
import sys
import tempfile

PROGRAM = """
import sys, {name} as m
def main():
    log = open(sys.argv[1], "w")
    m.apply(lambda x: log.write("data"), 1)
main()
"""


def check(m):
    with tempfile.NamedTemporaryFile("r") as file:
        command = [sys.executable, "-c", PROGRAM.format(name=m.__name__), file.name]
        subprocess.run(command, cwd=os.path.dirname(m.__path__[0]), check=True)
        assert file.read() == "data", "the captured file was never flushed"
    for _ in range(100):
        m.apply_to_point(lambda point: point.x)

"""The pool of processes, with the order of events forced through files."""

import subprocess
import sys

import pytest

# A pool forks, so it is made in a process of its own.
DRIVER = """
import sys, time
from pathlib import Path
from ppc_cli.errors import PpcError
from ppc_cli.workers import Pool, child_process

def wait_for(name):
    while not Path(name).exists():
        time.sleep(0.005)

def sleep(seconds, then=lambda: None):
    with child_process(["sleep", str(seconds)]) as process:
        then()
        return process.wait()

def fail():
    wait_for("ready")
    Path("failed").touch()
    raise PpcError("the first failure")

def running():
    sleep(40, Path("ready").touch)

def starts_later():
    Path("ready").touch()
    wait_for("failed")
    time.sleep(0.5)
    sleep(40)

def starts_again():
    running()
    sleep(40)

def call(name):
    return globals()[name]()

if __name__ == "__main__":
    pool = Pool(2)
    try:
        pool.map(call, ["fail", sys.argv[1]])
    except PpcError as error:
        print(error)
    print(pool.map(sleep, [0.3, 0.3]))
    pool.close()
"""


@pytest.mark.parametrize("other", ["running", "starts_later", "starts_again"])
def test_a_failure_stops_the_other_tasks_processes_and_spares_the_next(project, other):
    command = [sys.executable, project.write("driver.py", DRIVER), other]
    done = subprocess.run(command, cwd=project.path, capture_output=True, text=True, timeout=30)
    assert done.stdout.splitlines() == ["the first failure", "[0, 0]"], done.stderr

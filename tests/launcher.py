"""Runs a command in a fork of a process that has ppc imported already, which spares each run a second."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

# As ppc sets it before NumPy loads.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
_PRELOADED = [
    *(f"ppc_cli.{each}" for each in ("cli", "run.batch", "report.figures", "model.library.general_inputs")),
    *("arviz_stats.base", "chardet", "clevercsv", "jinja2"),
]
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(_PRELOADED)


def launch(args, cwd, env, stdin):
    """The exit status, standard output and standard error."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("in", "out", "err")]
        files[0].write_text(stdin or "")
        process = _context.Process(target=_serve, args=(args, cwd, env, files))
        process.start()
        process.join()
        return process.exitcode, *(each.read_text() for each in files[1:])


def _serve(args, cwd, env, files):
    from ppc_cli.cli import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate(files):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    main(args, prog_name="ppc")

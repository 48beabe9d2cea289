"""The command line. Commands import what they need when they run, so that `ppc --help` is instant."""

import gc
import os

import click

from ppc_cli import __version__
from ppc_cli.cli import cache, export, functions, init, models, run, schema, setup, stan, validate
from ppc_cli.cli.guard import Guarded


@click.group(cls=Guarded, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="ppc")
def main() -> None:
    """Posterior predictive checks: a test runner for Bayesian models.

    \b
    Start with:  ppc init --example whitethroat && ppc run whitethroat.yaml
    """
    # --jobs is the whole budget of cores. This must be set before NumPy loads.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[name] = "1"
    # At the default of 700 objects, collecting takes a tenth of the time of imports and of figures.
    gc.set_threshold(20_000, 2)


for module in (run, validate, init, stan, export, functions, models, schema, setup, cache):
    main.add_command(module.command)

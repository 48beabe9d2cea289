from pathlib import Path

import click

from ppc_cli.cli.options import config_options, jobs_option, open_pool


@click.command("export")
@click.argument("config", type=click.Path(dir_okay=False, allow_dash=True))
@click.argument("target", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--model", help="Which of the config's `models`.")
@config_options
@jobs_option
def command(
    config: str, target: Path, model: str | None, data: str | None, settings: tuple[str, ...], jobs: int | None
) -> None:
    """Write a config's fit as NetCDF, for ArviZ.

    The fit comes from the cache, or is made now. TARGET is a new file, such as fit.nc.
    """
    from ppc_cli import progress
    from ppc_cli.run.batch import Planner
    from ppc_cli.run.discovery import discover
    from ppc_cli.run.export import export

    with open_pool(jobs) as pool:
        export(Planner(data, settings).job(discover([config])[0]), model, target, pool)
    progress.say(f"Wrote {target}")

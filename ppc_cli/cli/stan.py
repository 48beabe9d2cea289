import click

from ppc_cli.cli import guard
from ppc_cli.cli.options import config_options


@click.command("stan")
@click.argument("config", type=click.Path(dir_okay=False, allow_dash=True))
@click.option("--model", help="Which of the config's `models`.")
@config_options
def command(config: str, model: str | None, data: str | None, settings: tuple[str, ...]) -> None:
    """Print the Stan program that a config runs.

    It is one file, with any replicates that ppc derived, and can serve as `model` as it stands.
    """
    from ppc_cli.errors import InputError
    from ppc_cli.run.batch import Planner
    from ppc_cli.run.discovery import discover

    chosen = Planner(data, settings).job(discover([config])[0]).only_model(model)
    if chosen.source is None:
        raise InputError(f"{config} has draws alone, and no program. Name one as `model`.")
    guard.show(chosen.source)

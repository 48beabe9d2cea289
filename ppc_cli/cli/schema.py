import click

from ppc_cli.cli import guard


@click.command("schema")
def command() -> None:
    """Print the config's JSON Schema, for editors."""
    import json

    from ppc_cli.config.schema import json_schema

    guard.show(json.dumps(json_schema(), indent=2, ensure_ascii=False) + "\n")

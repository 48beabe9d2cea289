import click

from ppc_cli.cli import guard


@click.command("init")
@click.argument("model", required=False)
@click.argument("data", required=False, type=click.Path())
@click.option("--example", metavar="NAME", help="Copy a shipped example, with its data, into this folder.")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False), help="The config to write. By default, DATA's name with .yaml."
)
def command(model: str | None, data: str | None, example: str | None, output: str | None) -> None:
    """Write a starter config, or copy an example.

    MODEL is a .stan file or one of `ppc models`. DATA is a table, or Stan's .json or .data.R.
    No file is overwritten.
    """
    from pathlib import Path

    from ppc_cli.run import starter

    if example and not (model or output):
        files = starter.example_files(example)
    elif model and data and not example:
        target = Path(output or f"{Path(data).name.partition('.')[0] or 'checks'}.yaml")
        files = {target: starter.starter_config(model, Path(data), target).encode()}
    else:
        raise click.UsageError(f"give MODEL and DATA, or --example with one of: {', '.join(starter.examples())}.")
    starter.write_new(files)
    config = next(iter(files))
    to_do = "Fill in its TODO lines, then run" if b"TODO" in files[config] else "Next"
    guard.show(f"Wrote {', '.join(map(str, files))}\n{to_do}: ppc run {config}\n")

import click

from ppc_cli.cli import guard


@click.command("init")
@click.argument("model", required=False)
@click.argument("data", required=False, type=click.Path())
@click.option(
    "--formula",
    "formulas",
    metavar="TEXT",
    multiple=True,
    help="Such as 'y ~ x + (1 | g)'. Repeat it for other parameters.",
)
@click.option("--example", metavar="NAME", help="Copy a shipped example, with its data, into this folder.")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False), help="The config to write. By default, DATA's name with .yaml."
)
def command(
    model: str | None, data: str | None, formulas: tuple[str, ...], example: str | None, output: str | None
) -> None:
    """Write a starter config, or copy an example.

    MODEL is a .stan file or one of `ppc models`. DATA is a table, or Stan's .json or .data.R.
    With --formula, MODEL may be left out: a family is then chosen to suit the outcome.
    No file is overwritten.
    """
    from pathlib import Path

    from ppc_cli.run import starter

    if formulas and data is None:
        model, data = None, model
    if example and not (model or data or output or formulas):
        files = starter.example_files(example)
    elif (model or formulas) and data and not example:
        target = Path(output or f"{Path(data).name.partition('.')[0] or 'checks'}.yaml")
        if formulas:
            files = {target: starter.formula_config(formulas, model, Path(data), target).encode()}
        else:
            files = {target: starter.starter_config(model or "", Path(data), target).encode()}
    else:
        raise click.UsageError(
            f"give MODEL and DATA, DATA and --formula, or --example with one of: {', '.join(starter.examples())}."
        )
    starter.write_new(files)
    config = next(iter(files))
    to_do = "Fill in its TODO lines, then run" if b"TODO" in files[config] else "Next"
    guard.show(f"Wrote {', '.join(map(str, files))}\n{to_do}: ppc run {config}\n")

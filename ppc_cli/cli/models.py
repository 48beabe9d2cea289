import click

from ppc_cli.cli import guard


@click.command("models")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the library's models and their inputs.

    With a NAME, also show its likelihood, its priors and what each input means.
    """
    from pathlib import Path

    from ppc_cli.model.library import describe_model, find_model, library

    lines = []
    for each in [name.removesuffix(".stan")] if name else library():
        path = find_model(each, Path())
        comment, inputs = describe_model(path)
        own = {key: facts for key, facts in inputs.items() if not facts[0].endswith("inferred")}
        lines.append(f"{each}: {comment[0]}")
        if name:
            lines += [*(f"  {line}" for line in comment[1:]), "", "Inputs"]
            lines += [
                f"  {key:<14}{text}{f' (default: {default})' if default else ''}"
                for key, (text, default) in inputs.items()
            ]
            lines += ["", f"Source: {path}"]
        else:
            optional = ", ".join(key for key, (_, default) in own.items() if default)
            needed = ", ".join(key for key, (_, default) in own.items() if not default)
            lines.append(f"    inputs: {needed}{f'; optional: {optional}' if optional else ''}")
    guard.show("\n".join(lines) + "\n")

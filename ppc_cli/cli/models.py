from collections.abc import Iterator

import click

from ppc_cli.cli import guard


@click.command("models")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the library's models, which serve as the families of formulas.

    With a NAME, also show its likelihood, its priors and what each input of its matrix form means.
    """
    from ppc_cli.model.library.request import library

    lines = (
        _describe(name.removesuffix(".stan"), is_whole=True)
        if name
        else (line for each in library() for line in _describe(each, is_whole=False))
    )
    guard.show("\n".join(lines) + "\n")


def _describe(name: str, *, is_whole: bool) -> Iterator[str]:
    from itertools import takewhile
    from pathlib import Path

    from ppc_cli.model.library.describe import describe_family
    from ppc_cli.model.library.request import data_block, find_model, matrix_form
    from ppc_cli.model.program import documentation, read_tree

    found = find_model(name, Path())
    if isinstance(found, Path):
        tree = read_tree(found.read_text(encoding="utf-8"), found)
        comment = [line[2:].strip() for line in takewhile(lambda line: line.startswith("//"), tree.source.splitlines())]
        comment.append(f"Source: {found}")
    else:
        tree, comment = data_block(*matrix_form(found)).tree, list(describe_family(found))
    inputs = {key: documentation(each) for key, each in tree.declared("data").items()}
    yield f"{name}: {comment[0]}"
    if is_whole:
        yield from (
            *(f"  {line}" for line in comment[1:]),
            "",
            "Inputs" if isinstance(found, Path) else "Inputs, in place of a formula",
        )
        yield from (
            f"  {key:<14}{text}{f' (default: {default})' if default else ''}" for key, (text, default) in inputs.items()
        )
        return
    defaults = {key: default for key, (text, default) in inputs.items() if not text.endswith("inferred")}
    needed, optional = (", ".join(key for key, each in defaults.items() if bool(each) == has) for has in (False, True))
    yield f"    inputs: {needed}{f'; optional: {optional}' if optional else ''}"

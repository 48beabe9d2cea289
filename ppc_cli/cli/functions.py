import click

from ppc_cli.cli import guard


@click.command("functions")
@click.argument("name", required=False)
@click.option("--markdown", is_flag=True, help="Print the tables of docs/functions.md.")
def command(name: str | None, markdown: bool) -> None:
    """List the functions of the expression language."""
    import textwrap

    from ppc_cli.errors import InputError, suggestion
    from ppc_cli.expr import FUNCTIONS
    from ppc_cli.expr.term import FORMS

    entries = {key: (each.kind, each.signature, each.doc) for key, each in FUNCTIONS.items() if key.isidentifier()}
    entries |= {key: ("Names", f"{key}(x)", doc) for key, doc in FORMS.items()}
    if name and name not in entries:
        raise InputError(f"there is no function `{name}`. {suggestion(name, entries, 'functions')}")
    kinds: dict[str, list[str]] = {}
    for kind, signature, doc in [entries[name]] if name else entries.values():
        plain = f"  {signature}\n{textwrap.indent(textwrap.fill(doc, 90), ' ' * 6)}"
        kinds.setdefault(kind, []).append(f"| `{signature}` | {doc} |" if markdown else plain)
    heading = "## {}\n\n| Function | Meaning |\n|---|---|" if markdown else "{}"
    guard.show("\n".join("\n".join([heading.format(kind), *lines, ""]) for kind, lines in kinds.items()))

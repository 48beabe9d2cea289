import click

from ppc_cli.cli import guard


@click.command("cache")
@click.option("--clear", is_flag=True, help="Remove the fits.")
@click.option("--all", "everything", is_flag=True, help="With --clear, remove the builds too.")
@click.option(
    "--prune", type=click.FloatRange(0), metavar="GB", help="Drop the least recently used fits, down to this size."
)
def command(clear: bool, everything: bool, prune: float | None) -> None:
    """Show or clear the cache.

    PPC_CACHE_DIR moves it, and PPC_CACHE_GB caps the fits in it. Whatever a run is using stays.
    """
    from ppc_cli import cache

    if everything and not clear:
        raise click.UsageError("--all goes with --clear.")
    if clear or prune is not None:
        cache.prune(0 if clear or prune is None else prune * 1e9)
    for folder, _ in cache.entries("builds") if everything else ():
        cache.remove(folder)
    lines = [f"Cache: {cache.root()}"]
    for kind, cap in (("fits", f" (the cap is {cache.limit() / 1e9:g} GB)"), ("builds", "")):
        sizes = [size for _, size in cache.entries(kind)]
        lines.append(f"{kind.capitalize()}: {len(sizes):,}, {sum(sizes) / 1e6:,.1f} MB{cap}")
    lines.append(f"Toolchains: {', '.join(sorted(path.name for path in cache.area('toolchains').iterdir())) or 'none'}")
    guard.show("\n".join(lines) + "\n")

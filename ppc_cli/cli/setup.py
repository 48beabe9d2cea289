import click

from ppc_cli.cli import guard


@click.command("setup")
@click.option("--old-syntax", is_flag=True, help="Also install the stanc that converts programs from before Stan 2.33.")
def command(old_syntax: bool) -> None:
    """Install CmdStan if there is none, and show what is in use."""
    import shutil

    from ppc_cli import cache
    from ppc_cli.engine.toolchain import converter, toolchain

    found = toolchain()
    environment = found.build_environment()
    compiler = (environment.get("CXX") or "c++").split()[0]
    guard.show(
        f"CmdStan {found.version}, from {found.origin}: {found.home}\n"
        f"Compiler: {shutil.which(compiler, path=environment.get('PATH')) or compiler}\n"
        f"Cache: {cache.root()}\n"
    )
    if old_syntax:
        guard.show(f"Converter of old syntax: {converter()}\n")

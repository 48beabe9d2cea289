import click

from ppc_cli.cli import guard


@click.command("setup")
@click.option("--old-syntax", is_flag=True, help="Also install the stanc that converts programs from before Stan 2.33.")
def command(old_syntax: bool) -> None:
    """Install CmdStan if there is none, and show what is in use."""
    import shutil
    from contextlib import suppress

    from ppc_cli import cache
    from ppc_cli.engine.build import CompilerError, precompiled_header
    from ppc_cli.engine.toolchain import add_clang, converter, toolchain
    from ppc_cli.workers import Workers

    if toolchain().lacks_clang:
        add_clang()
    found = toolchain()
    if found.clang:
        # A build that meets the same failure says so, and uses GCC.
        with suppress(CompilerError), precompiled_header(Workers()):
            pass
    environment = found.build_environment()
    compiler = (environment.get("CXX") or "c++").split()[0]
    guard.show(
        f"CmdStan {found.version}, from {found.origin}: {found.home}\n"
        f"Compiler: {found.clang or shutil.which(compiler, path=environment.get('PATH')) or compiler}\n"
        f"Cache: {cache.root()}\n"
    )
    if old_syntax:
        guard.show(f"Converter of old syntax: {converter()}\n")

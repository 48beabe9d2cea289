"""Installing conda-forge packages into the cache, with neither conda nor root."""

import asyncio
import os
import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from ppc_cli import cache, progress
from ppc_cli.errors import PpcError

ONE_AT_A_TIME = threading.RLock()


class InstallError(PpcError):
    """A package could not be fetched or unpacked."""


def _marker(package: str, version: str) -> Path:
    # Packages have their prefix written into them, so they cannot be renamed into place. The marker comes
    # last, and names the prefix so that a moved cache is installed again.
    prefix = cache.area("toolchains") / f"{package}-{version}"
    return prefix / f"complete-{cache.digest(str(prefix))}"


def is_installed(package: str, version: str) -> bool:
    return _marker(package, version).exists()


def environment(package: str, version: str, purpose: str, *, alone: bool = False) -> Path:
    """The prefix that holds this package, installed if need be. `alone` leaves out its dependencies."""
    marker = _marker(package, version)
    prefix = marker.parent
    if marker.exists():
        return prefix
    with cache.lock(prefix.name):
        if not marker.exists():
            progress.say(f"Installing CmdStan {version} {purpose} from conda-forge into {cache.root()}")
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                with cache.scratch() as downloads, progress.bar("Installing CmdStan") as show:
                    asyncio.run(_install(package, version, prefix, downloads, alone, show))
            except Exception as error:  # rattler's errors share no base class
                shutil.rmtree(prefix, ignore_errors=True)
                raise InstallError(f"could not install CmdStan {version}: {error}") from None
            marker.touch()
    return prefix


async def _install(
    package: str, version: str, prefix: Path, downloads: Path, alone: bool, show: Callable[[float], None]
) -> None:
    import rattler

    channels = [os.environ.get("PPC_CONDA_CHANNEL") or "conda-forge"]
    gateway, spec = rattler.Gateway(cache_dir=downloads / "index"), f"{package}=={version}"
    if alone:
        found = await gateway.query(channels, [rattler.Subdir.current()], [spec], recursive=False)
        records = [max((record for each in found for record in each), key=lambda record: record.build_number)]
    else:
        records = await rattler.solve(channels, [spec], gateway, virtual_packages=rattler.VirtualPackage.detect())

    class Reporter(rattler.InstallerReporter):
        done = 0

        def on_transaction_operation_complete(self, operation: int) -> None:
            self.done += 1
            show(self.done / len(records))

    reporter = Reporter()  # type: ignore[abstract]
    await rattler.install(records, prefix, cache_dir=downloads / "packages", reporter=reporter)


def activation_script(prefix: Path) -> str:
    from rattler import shell

    return shell.activate(prefix, shell.ActivationVariables(), shell.Shell.bash).script

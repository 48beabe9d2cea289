"""Installing conda-forge packages into the cache, with neither conda nor root."""

import asyncio
import os
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ppc_cli import cache, progress
from ppc_cli.errors import PpcError

ONE_AT_A_TIME = threading.RLock()


class InstallError(PpcError):
    """A package could not be fetched or unpacked."""


def installed(package: str, version: str, folder: Path | None = None) -> Path | None:
    """The prefix that holds this package, spelled as when it was installed: packages have it written into them."""
    for marker in sorted((folder or cache.area("toolchains")).glob(f"{package}-{version}*/complete-*")):
        if marker == _marker(marker.parent):
            return marker.parent
        original = Path(os.fsdecode(marker.read_bytes()))
        with suppress(OSError):
            if _marker(original).samefile(marker) and original.samefile(marker.parent):
                return original
    return None


def _marker(prefix: Path) -> Path:
    """A prefix cannot be renamed into place, so this file, written last, says that it is whole."""
    return prefix / f"complete-{cache.digest(str(prefix))}"


def is_ours(prefix: Path) -> bool:
    return _marker(prefix).is_file()


def environment(package: str, version: str, purpose: str, *, alone: bool = False, title: str = "CmdStan") -> Path:
    """The prefix that holds this package, installed if need be. `alone` leaves out its dependencies."""
    if prefix := installed(package, version):
        return prefix
    with cache.lock(f"{package}-{version}"):
        if prefix := installed(package, version):
            return prefix
        prefix = cache.area("toolchains") / f"{package}-{version}"
        # A whole one was installed by a path that we cannot reach, and another machine may be using it.
        while any(prefix.glob("complete-*")):
            prefix = prefix.with_name(f"{package}-{version}-{cache.digest(str(prefix))[:8]}")
        progress.say(f"Installing {title} {version} {purpose} from conda-forge into {cache.root()}")
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            with cache.scratch() as downloads, progress.bar(f"Installing {title}") as show:
                asyncio.run(_install(package, version, prefix, downloads, alone, show))
        except Exception as error:  # rattler's errors share no base class
            shutil.rmtree(prefix, ignore_errors=True)
            raise InstallError(f"could not install {title} {version}: {error}") from None
        _marker(prefix).write_bytes(os.fsencode(prefix))
    return prefix


async def _install(
    package: str, version: str, prefix: Path, downloads: Path, alone: bool, show: Callable[[float], None]
) -> None:
    import rattler

    channels = [os.environ.get("PPC_CONDA_CHANNEL") or "conda-forge"]
    gateway, spec = rattler.Gateway(cache_dir=downloads / "index"), f"{package}=={version}"
    if alone:
        found = await gateway.query(channels, [rattler.Subdir.current()], [spec], recursive=False)
        records = sorted((record for each in found for record in each), key=lambda record: record.build_number)[-1:]
        if not records:
            raise LookupError(f"{channels[0]} does not have it for {rattler.Subdir.current()}.")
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

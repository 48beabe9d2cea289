"""A second compiler for ppc's own toolchain on Linux. With Stan's headers precompiled, it halves a build.

Only the compiler is installed. The C++ library, the linker and CmdStan's `main.o` are those of the GCC environment.
"""

import platform
import sys
from pathlib import Path

from ppc_cli.engine import conda

VERSION = "20.1.8"
_PACKAGE = "clang-20"


def is_offered() -> bool:
    """On macOS the toolchain's compiler is Clang already."""
    return sys.platform == "linux" and platform.machine() in ("x86_64", "aarch64")


def install() -> None:
    conda.environment(_PACKAGE, VERSION, "for faster builds (a 90 MB download, once)", title="Clang")


def beside(prefix: Path) -> Path | None:
    """The compiler in the cache that installed this environment. An environment of the user's own has none."""
    if not (is_offered() and conda.is_ours(prefix)):
        return None
    found = conda.installed(_PACKAGE, VERSION, prefix.parent)
    return found / "bin" / _PACKAGE if found else None


def make_variables(compiler: Path, prefix: Path) -> list[str]:
    target = f"{platform.machine()}-conda-linux-gnu"
    command = [
        str(compiler),
        "--driver-mode=g++",
        "--no-default-config",
        f"--target={target}",
        f"--gcc-toolchain={prefix}",
        f"--sysroot={prefix / target / 'sysroot'}",
        # stanc nests a bracket for each term of a sum, and the default allows 256.
        "-fbracket-depth=4096",
        "-w",
    ]
    return [f"CXX={' '.join(command)}", "CXX_TYPE=clang"]


def header_rule(header: Path) -> str:
    """A rule for `make`, so that the header has the flags of the programs that use it."""
    # With no timestamps it stays valid in a cache that was copied or restored.
    flags = "-fpch-instantiate-templates -Xclang -fno-pch-timestamp -x c++-header"
    return f"{header}: ; $(COMPILE.cpp) {flags} $(STAN)src/stan/model/model_header.hpp -o $@"

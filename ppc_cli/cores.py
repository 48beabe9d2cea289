"""How many cores this process may use. `os.cpu_count()` ignores affinity and a container's quota."""

import math
import os
from contextlib import suppress
from pathlib import Path


def available_cores(cgroups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int:
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    own = cgroups
    with suppress(OSError, StopIteration):
        own = cgroups / next(line[4:] for line in membership.read_text().splitlines() if line.startswith("0::/"))
    version_2 = [[folder / "cpu.max"] for folder in (own, *own.parents) if folder.is_relative_to(cgroups)]
    for files in (*version_2, [cgroups / "cpu" / "cpu.cfs_quota_us", cgroups / "cpu" / "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            limits += [math.ceil(quota / period)] * (quota > 0)
    return min(limits)

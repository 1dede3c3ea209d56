"""How many cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path, PurePosixPath

_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def available() -> int:
    """Counts the cores of this process's affinity, or fewer under a quota such as a container's."""
    affinity = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return min([len(affinity) or os.cpu_count() or 1, *_quotas()])


def _quotas() -> Iterator[int]:
    """Yields the cores allowed to this process's control group and to each above that, from either
    version's files."""
    try:
        memberships = _MEMBERSHIPS.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return
    for _, controllers, path in (line.split(":", 2) for line in memberships):
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        own = PurePosixPath(path.lstrip("/"))
        for top, group in product(_hierarchies(bool(controllers)), (own, *own.parents)):
            folder = top / group
            with suppress(OSError):  # a container sees only the levels from its own down
                quota, period = " ".join((folder / name).read_text() for name in files).split()
                if quota not in ("max", "-1"):
                    yield math.ceil(int(quota) / int(period))


def _hierarchies(version_1: bool) -> list[Path]:
    """Where the CPU's groups may be mounted. In version 1 the folder is named for its controllers,
    but not always in the order in which the kernel lists them."""
    if version_1:
        return [folder for folder in _GROUPS.glob("*cpu*") if "cpu" in folder.name.split(",")]
    return [_GROUPS, _GROUPS / "unified"]

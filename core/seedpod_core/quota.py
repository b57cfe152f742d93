"""How many cores this process may really use."""

import os
from pathlib import Path


def _limit(folder: Path) -> float | None:
    try:
        if (folder / "cpu.max").exists():
            quota, period = (folder / "cpu.max").read_text().split()
        else:
            quota, period = ((folder / f"cpu.cfs_{name}_us").read_text() for name in ("quota", "period"))
        return int(quota) / int(period) if int(quota) > 0 else None
    except (OSError, ValueError):  # no such cgroup, or the word "max"
        return None


def _cgroup_folders(root: Path, membership: Path) -> list[Path]:
    folders = [root, root / "cpu"]
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            inner = Path(path.lstrip("/"))
            folders += [root / ("cpu" if controllers else "") / level for level in (inner, *inner.parents)]
    return folders


def cpu_quota(root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int:
    """The least of the cores on offer, the cgroup's limits (v1 or v2) and `SEEDPOD_CPUS`, and at least 1."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = os.environ.get("SEEDPOD_CPUS", "")
    limits = [cores, int(share) if share.isdigit() else None, *map(_limit, _cgroup_folders(root, membership))]
    return max(1, int(min(limit for limit in limits if limit)))

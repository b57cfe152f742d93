"""How many cores this process may use. In a container that is fewer than the machine has."""

import os
from pathlib import Path


def cpu_quota(root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int:
    """The least of the available cores, the cgroups' limits (v1 or v2) and `SEEDPOD_CPUS`, and at least 1."""
    limits: list[float | None] = [_available_cores()]
    limits += [_cgroup_limit(folder) for folder in _cgroup_folders(root, membership)]
    assigned = os.environ.get("SEEDPOD_CPUS", "")
    if assigned.isdigit():
        limits.append(int(assigned))
    lowest = min(limit for limit in limits if limit)
    return max(1, int(lowest))


def _available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # not on macOS
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _cgroup_folders(root: Path, membership: Path) -> list[Path]:
    """The folders of this process's cgroups and of their ancestors, since any of them may set a limit."""
    folders = [root, root / "cpu"]
    if not membership.exists():
        return folders
    for line in membership.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # v2
            hierarchy = root
        elif "cpu" in controllers.split(","):  # v1
            hierarchy = root / "cpu"
        else:
            continue
        cgroup = Path(path.lstrip("/"))
        folders += [hierarchy / level for level in (cgroup, *cgroup.parents)]
    return folders


def _cgroup_limit(folder: Path) -> float | None:
    """The cgroup's limit in cores, or None if it has none."""
    try:
        if (folder / "cpu.max").exists():  # v2
            quota, period = (folder / "cpu.max").read_text().split()
        else:
            quota = (folder / "cpu.cfs_quota_us").read_text()
            period = (folder / "cpu.cfs_period_us").read_text()
        return int(quota) / int(period) if int(quota) > 0 else None
    except (OSError, ValueError):  # no such cgroup, or the word "max"
        return None

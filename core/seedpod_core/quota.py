"""The cores and the memory that this process may use. In a container that is less than the machine has."""

import os
import resource
from decimal import Decimal
from pathlib import Path

from seedpod_core.errors import InputError

CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")


def cpu_quota(root: Path = CGROUP_ROOT, membership: Path = CGROUP_MEMBERSHIP) -> int:
    """The least of the available cores, the cgroups' limits (v1 or v2) and `SEEDPOD_CPUS`, and at least 1."""
    limits: list[float | None] = [_available_cores()]
    limits += [_cgroup_cores(folder) for folder in _cgroup_folders(root, membership, "cpu")]
    assigned = os.environ.get("SEEDPOD_CPUS", "")
    if assigned.isdigit():
        limits.append(int(assigned))
    lowest = min(limit for limit in limits if limit)
    return max(1, int(lowest))


def machine_memory(root: Path = CGROUP_ROOT, membership: Path = CGROUP_MEMBERSHIP) -> int:
    """The bytes for this process and its children: the least of physical memory and the cgroups' limits (v1 or v2)."""
    limits: list[int | None] = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [_cgroup_memory(folder) for folder in _cgroup_folders(root, membership, "memory")]
    return min(limit for limit in limits if limit)


def memory_limit(root: Path = CGROUP_ROOT, membership: Path = CGROUP_MEMBERSHIP) -> int:
    """The bytes for this process alone: `machine_memory`, or `ulimit -v` if that is less."""
    limit = machine_memory(root, membership)
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    return limit if address_space == resource.RLIM_INFINITY else min(limit, address_space)


def require_memory(needed_bytes: int, settings: str, what: str) -> None:
    """Refuse `what` ("the replay buffer") if it cannot fit. `settings` names what makes it that large."""
    limit = memory_limit()
    if needed_bytes > limit:
        raise InputError(
            f"{settings}: {what} would take at least {format_bytes(needed_bytes)} of memory, and the limit here is "
            f"{format_bytes(limit)}. Choose a smaller size, or train where there is more memory (pods.memory on a "
            "cluster)."
        )


def format_bytes(count: int) -> str:
    """A size for people, such as `1.5 GiB`."""
    size = Decimal(count)  # a product of settings can be too large for a float
    for unit in ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB"):
        if size < 1024:
            return f"{size:.1f}".removesuffix(".0") + f" {unit}"
        size /= 1024
    return f"{size:.3g} EiB"


def _available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # not on macOS
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _cgroup_folders(root: Path, membership: Path, controller: str) -> list[Path]:
    """The folders of this process's cgroups and of their ancestors, since any of them may set a limit."""
    folders = [root, root / controller]
    if not membership.exists():
        return folders
    for line in membership.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # v2
            hierarchy = root
        elif controller in controllers.split(","):  # v1
            hierarchy = root / controller
        else:
            continue
        cgroup = Path(path.lstrip("/"))
        folders += [hierarchy / level for level in (cgroup, *cgroup.parents)]
    return folders


def _cgroup_cores(folder: Path) -> float | None:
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


def _cgroup_memory(folder: Path) -> int | None:
    """The cgroup's limit in bytes, or None if it has none."""
    name = "memory.max" if (folder / "memory.max").exists() else "memory.limit_in_bytes"  # v2, v1
    try:
        return int((folder / name).read_text())
    except (OSError, ValueError):  # no such cgroup, or the word "max"
        return None

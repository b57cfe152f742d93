"""Programs that tests run, installed from conda-forge on first use. `python -m tests.programs NAME` prints a path."""

import asyncio
import fcntl
import sys
from pathlib import Path

CACHE = Path.home() / ".cache" / "seedpod-programs"
PACKAGES = {
    "helm": ("kubernetes-helm", "4.2.0"),
    "kubectl": ("kubernetes-client", "1.34.3"),
    "minio": ("minio-server", "2025.01.20.14.49.07"),
}


async def _install(package, version, prefix):
    import rattler

    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [f"{package} =={version}"], virtual_packages=system)
    await rattler.install(records, prefix, show_progress=False)


def program(name):
    """The program's path."""
    package, version = PACKAGES[name]
    prefix = CACHE / f"{package}-{version}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in several processes
        if not (prefix / "complete").exists():
            asyncio.run(_install(package, version, prefix))
            (prefix / "complete").touch()
    return str(prefix / "bin" / name)


if __name__ == "__main__":
    print(program(sys.argv[1]))

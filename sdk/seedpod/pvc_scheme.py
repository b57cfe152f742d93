"""Importing this lets every command open `pvc://`. The cluster client is loaded only when one is opened."""

from seedpod_core.store import Store, register_scheme


def _open(url: str) -> Store:
    from seedpod.cluster.pvc.store import open_claim

    return open_claim(url)


register_scheme("pvc", _open)

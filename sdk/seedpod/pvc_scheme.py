"""Importing this lets `open_store` open `pvc://`, without loading the cluster client until such a URL is opened."""

from seedpod_core.store import Store, register_scheme


def _open_claim(url: str) -> Store:
    from seedpod.cluster.pvc.store import open_claim

    return open_claim(url)


register_scheme("pvc", _open_claim)

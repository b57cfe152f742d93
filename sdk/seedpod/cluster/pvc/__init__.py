"""The `pvc://` store from outside the cluster: a transfer pod mounts the claim, and serves its files to the client."""

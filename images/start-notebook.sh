#!/bin/sh
set -eu

# The home folder is often a volume, which hides whatever the image has there.
[ -e seedpod-notebooks ] || cp -r /usr/share/seedpod/notebooks seedpod-notebooks

# Kubeflow sets NB_PREFIX to /notebook/NAMESPACE/NAME and authenticates at its gateway. Elsewhere Jupyter's token stays on.
case $NB_PREFIX in
  /notebook/*) set -- --IdentityProvider.token= --ServerApp.allow_remote_access=True "$@" ;;
esac
exec jupyter lab --ip=0.0.0.0 --port=8888 --no-browser --ServerApp.base_url="$NB_PREFIX" "$@"

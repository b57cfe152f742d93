#!/bin/bash
# Runs a command against the cluster in SEEDPOD_E2E_KUBECONFIG or, without it, a new one that is removed afterwards.
#
#   e2e.sh CMD..        E2E_IMAGES names the images to build (default: operator trainer)
set -euo pipefail

HERE=$(dirname "$(readlink -f "$0")")
export KUBECONFIG=/dev/null # nothing may fall into the user's current context
[[ -z ${SEEDPOD_E2E_KUBECONFIG:-} ]] || exec "$@"

export CLUSTER_NAME=seedpod-e2e
BASE=${CLUSTER_HOME:-$HOME/.cache/seedpod-cluster}
mkdir -p "$BASE"
# A second run waits, since each begins by removing what a killed one left.
[[ -n ${E2E_LOCKED:-} ]] || E2E_LOCKED=1 exec flock --close "$BASE/e2e.lock" "$0" "$@"

"$HERE/cluster.sh" install
"$HERE/cluster.sh" down
# shellcheck disable=SC2086 # several words
"$HERE/images.sh" ${E2E_IMAGES:-}
trap '"$HERE/cluster.sh" down' EXIT
"$HERE/cluster.sh" up
eval "$("$HERE/cluster.sh" env)"
"$@"

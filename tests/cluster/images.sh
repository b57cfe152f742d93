#!/bin/bash
# Builds the real images with no registry, into an OCI folder that cluster.sh loads. Needs root.
#
#   images.sh [trainer] [operator] [notebook] [mujoco]     default: trainer and operator, as localhost/seedpod-NAME:e2e
#   images.sh released                            the operator of the first release, as localhost/seedpod-operator:released
#   images.sh run CMD..                           run CMD with this script's buildah storage and base image
#
# An image whose sources have not changed is skipped.
set -euo pipefail

ROOT=$(readlink -f "$(dirname "$0")/../..")
BASE=${CLUSTER_HOME:-$HOME/.cache/seedpod-cluster}
WORK=$BASE/build
mkdir -p "$WORK/tmp"

# One build at a time. A private mount namespace keeps buildah's and mmdebstrap's mounts off the machine.
[[ -n ${IMAGES_LOCKED:-} ]] || IMAGES_LOCKED=1 exec flock --close "$WORK/lock" unshare --mount bash "$0" "$@"

printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "%s"\n' "$WORK/storage" "$WORK/run" >"$WORK/storage.conf"
export CONTAINERS_STORAGE_CONF=$WORK/storage.conf TMPDIR=$WORK/tmp BUILDAH_ISOLATION=chroot
export ENGINE=buildah REGISTRY=localhost TAG=e2e BASE_IMAGE=localhost/python:1
# RUN steps share the machine's network, so they borrow its CA bundle, for the build only.
export BUILD_FLAGS="--pull-never -v ${PIP_CERT:-/etc/ssl/certs/ca-certificates.crt}:/etc/ssl/certs/ca-certificates.crt:ro"

say() { echo "[${SECONDS}s] $*"; }
logged() { "$@" >"$WORK/build.log" 2>&1 || { tail -n 40 "$WORK/build.log" >&2; return 1; }; }
have() { buildah inspect --type image "$1" >/dev/null 2>&1; }

# Uncompressed and in a folder, a layer that was exported before costs nothing.
export_image() { # IMAGE
  local container
  container=$(buildah from --pull-never "$1")
  logged buildah commit --rm --disable-compression --timestamp 0 "$container" "oci:$BASE/oci:$1"
}

# The pod sandbox; also a busybox for quick pods.
build_pause() {
  local applet
  mkdir -p "$WORK/pause/root/bin"
  cp /bin/busybox "$WORK/pause/root/bin/"
  for applet in sh sleep cat echo true; do ln -sf busybox "$WORK/pause/root/bin/$applet"; done
  cat >"$WORK/pause/Dockerfile" <<'END'
FROM scratch
COPY root/ /
ENV PATH=/bin
ENTRYPOINT ["/bin/sh", "-c", "trap 'exit 0' TERM INT; sleep 2147483647 & wait"]
END
  logged buildah build --pull-never -t localhost/pause:1 "$WORK/pause"
}

# Debian with Python, from the machine's own apt sources: it stands in for python:3.11-slim.
build_python() {
  local sources=/etc/apt/sources.list.d/debian.sources
  [[ -f $sources ]] || sources=/etc/apt/sources.list
  mkdir -p "$WORK/python"
  if [[ ! -f $WORK/python/rootfs.tar ]]; then
    logged mmdebstrap --variant=apt --include=python3,python3-venv,ca-certificates,libstdc++6,passwd \
      --dpkgopt='path-exclude=/usr/share/'{doc,man,locale}'/*' bookworm "$WORK/python/partial.tar" "$sources"
    mv "$WORK/python/partial.tar" "$WORK/python/rootfs.tar"
  fi
  cat >"$WORK/python/Dockerfile" <<'END'
FROM scratch
ADD rootfs.tar /
ENV PATH=/opt/venv/bin:/usr/sbin:/usr/bin:/sbin:/bin
RUN python3 -m venv /opt/venv && printf '[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n' >/etc/pip.conf
END
  logged buildah build --pull-never -t "$BASE_IMAGE" "$WORK/python"
  say "base image built"
}

fingerprint() { # NAME
  local sources=(core operator images constraints.txt)
  [[ $1 == operator ]] || sources+=(sdk trainer pyproject.toml setup.py)
  [[ $1 != notebook ]] || sources+=(notebooks)
  (cd "$ROOT" && find "${sources[@]}" -type f -not -path '*/__pycache__/*' -print0 | sort -z | xargs -0 sha256sum | sha256sum)
}

build() { # NAME
  local sources
  sources=$(fingerprint "$1")
  [[ $sources != "$(cat "$BASE/oci/$1.sources" 2>/dev/null)" ]] || return 0
  logged "$ROOT/images/images.sh" build "$1"
  say "$1 built"
  export_image "localhost/seedpod-$1:e2e"
  echo "$sources" >"$BASE/oci/$1.sources"
  say "$1 exported"
}

# From the history, with that release's own Dockerfile.
build_released() {
  ! grep -qs localhost/seedpod-operator:released "$BASE/oci/index.json" || return 0
  mkdir -p "$WORK/released"
  git -C "$ROOT" archive 4d383b3 | tar -x -C "$WORK/released"
  TAG=released logged "$WORK/released/images/images.sh" build operator
  export_image localhost/seedpod-operator:released
  say "the released operator exported"
}

have "$BASE_IMAGE" || build_python
[[ ${1:-} != run ]] || exec "${@:2}"
grep -qs localhost/pause:1 "$BASE/oci/index.json" || { build_pause && export_image localhost/pause:1; }
(($#)) || set -- operator trainer
for name; do
  if [[ $name == released ]]; then build_released; else build "$name"; fi
done

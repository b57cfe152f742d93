#!/bin/bash
# Builds and pushes the images with Docker, Podman or buildah. `make images` and `make push` call this.
#
#   images.sh build|push|name [trainer] [operator] [notebook] [mujoco] [gpu]      the first three by default
#
# REGISTRY     the images are named $REGISTRY/seedpod-NAME:$TAG (default localhost)
# TAG          default: seedpod's version
# PLATFORM     default linux/amd64, the only one with PyBullet wheels
# BASE_IMAGE   any image with Python 3.11, pip and useradd
# ENGINE       docker, podman or buildah (default: the first that works)
# BUILD_FLAGS, PUSH_FLAGS   passed on to the engine
set -euo pipefail
cd "$(dirname "$0")/.."

fail() { echo "error: $*" >&2; exit 2; }

find_engine() {
  local engine
  for engine in docker podman buildah; do
    if "$engine" info >/dev/null 2>&1; then echo "$engine" && return; fi
  done
  fail "none of docker, podman and buildah works here. Install one, or start Docker's engine."
}

name() { echo "${REGISTRY%/}/seedpod-$1:$TAG"; }

build() {
  local flags=(--platform "${PLATFORM:-linux/amd64}" --file "images/$1.Dockerfile" --tag "$(name "$1")")
  [[ $ENGINE != buildah ]] || flags+=(--layers) # the others cache layers unasked
  if [[ $1 =~ ^(notebook|mujoco|gpu)$ ]]; then
    flags+=(--build-arg "TRAINER_IMAGE=$(name trainer)")
  elif [[ -n ${BASE_IMAGE:-} ]]; then
    flags+=(--build-arg "BASE_IMAGE=$BASE_IMAGE")
  fi
  # shellcheck disable=SC2086 # the extra flags are several words
  "$ENGINE" build "${flags[@]}" ${BUILD_FLAGS:-} .
}

# shellcheck disable=SC2086
push() { "$ENGINE" push ${PUSH_FLAGS:-} "$(name "$1")"; }

action=${1:-}
[[ $action =~ ^(build|push|name)$ ]] || { sed -n '2,11s/^# \{0,1\}//p' images/images.sh >&2; exit 2; }
shift
(($#)) || set -- trainer operator notebook
REGISTRY=${REGISTRY:-localhost}
TAG=${TAG:-$(sed -n 's/^__version__ = "\(.*\)"/\1/p' core/seedpod_core/__init__.py)}
[[ $action == name ]] || ENGINE=${ENGINE:-$(find_engine)}

for image; do
  [[ -f images/$image.Dockerfile ]] || fail "there is no image called $image. Choose from trainer, operator, notebook, mujoco and gpu."
  "$action" "$image"
done

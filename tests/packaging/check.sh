#!/bin/bash
# A built wheel, and then `pip install git+file://...` of HEAD, must each train, render and print manifests
# in a new environment with no extras, from a folder outside the checkout.
set -euo pipefail

ROOT=$(cd "$(dirname "$0")/../.." && pwd)
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
unset PYTHONPATH
export KUBECONFIG=/dev/null NO_GCE_CHECK=true
cd "$WORK"

say() { echo "[${SECONDS}s] $*"; }
fail() { echo "error: $*" >&2; exit 1; }
install() { venv/bin/pip install --quiet --no-compile --constraint "$ROOT/constraints.txt" "$1"; }

check_install() { # NAME
  local packages file
  packages=$(venv/bin/python -c 'import pathlib, seedpod; print(pathlib.Path(seedpod.__file__).parents[1])')
  [[ $packages == */venv/lib/* ]] || fail "seedpod is imported from $packages"
  git -C "$ROOT" ls-tree -r --name-only HEAD core operator sdk trainer | while read -r file; do
    [[ -f $packages/${file#*/} || ! -f $ROOT/$file ]] || fail "$1 lacks $file: see package_data in setup.py"
  done

  venv/bin/seedpod --version
  venv/bin/seedpod train reacher --out "$1" --steps 128 --set environment.count=2 --set ppo.rolloutSteps=64 \
    --set ppo.minibatchSize=64 --set evaluation.episodes=1 --json >"$1.json"
  grep -q '"status": "complete"' "$1.json" || fail "$1 did not train"
  venv/bin/seedpod render "$1" --to "$1.mp4"
  (($(wc -c <"$1.mp4") > 5000)) || fail "$1 rendered no video"
  venv/bin/seedpod manifests study.yaml >"$1.yaml"
  grep -q '^kind: TFJob' "$1.yaml" || fail "$1 printed no TFJob"
  say "$1 trains, renders and prints manifests"
}

cp "$ROOT/manifests/examples/kuka.yaml" study.yaml
"$ROOT/.venv/bin/python" -m build --outdir dist "$ROOT" >build.log 2>&1 || { cat build.log >&2; exit 1; }
"$ROOT/.venv/bin/python" -m venv venv
install dist/*.whl
say "installed"
check_install wheel

# Both have the same dependencies, so those stay.
venv/bin/pip uninstall --quiet --yes seedpod
install "git+file://$ROOT"
check_install git

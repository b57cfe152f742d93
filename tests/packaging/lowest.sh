#!/bin/bash
# The lowest version of each dependency that pyproject.toml allows must do the main job, from a study to its policy.
set -euo pipefail

ROOT=$(cd "$(dirname "$0")/../.." && pwd)
WORK=$(mktemp -d)
board=
trap '[[ -z $board ]] || kill "$board" 2>/dev/null; rm -rf "$WORK"' EXIT
unset PYTHONPATH
export KUBECONFIG=/dev/null NO_GCE_CHECK=true
cd "$WORK"

say() { echo "[${SECONDS}s] $*"; }
fail() { echo "error: $*" >&2; exit 1; }
uv() { "$ROOT/.venv/bin/python" -m uv --quiet "$@"; }
# Without --python, uv would install into the environment that it is run from.
install() { uv pip install --python "$WORK/venv/bin/python" "$@"; }

# uv does not read pip's settings, so it is given the same index.
index=${PIP_INDEX_URL:-$("$ROOT/.venv/bin/python" -m pip config get global.index-url 2>/dev/null || true)}
[[ -z $index ]] || export UV_DEFAULT_INDEX=${UV_DEFAULT_INDEX:-$index}

uv venv --python "$ROOT/.venv/bin/python" venv
# Reading pyproject.toml makes its dependencies the direct ones. Wheels only, since PyBullet takes minutes to compile.
install --resolution lowest-direct --only-binary :all: --requirements "$ROOT/pyproject.toml" --extra onnx
uv build --out-dir dist "$ROOT"
install --no-deps dist/*.whl
export PATH=$WORK/venv/bin:$PATH
say "installed the lowest versions"

cat >study.yaml <<'END'
metadata: {name: lowest}
spec:
  output: study
  train:
    task: reacher
    steps: 128
    environment: {count: 2, maxEpisodeSteps: 20}
    ppo: {rolloutSteps: 64, minibatchSize: 64}
    evaluation: {episodes: 1}
  parallelism: 1
  search:
    method: tpe
    configurations: 2
    parameters:
      ppo.learningRate: {min: 1e-4, max: 1e-3, scale: log}
END

seedpod --help >/dev/null
seedpod train --help >/dev/null
seedpod validate study.yaml >/dev/null
seedpod manifests study.yaml --out gs://bucket/lowest >manifests.yaml
grep -q '^kind: TFJob' manifests.yaml || fail "no TFJob was printed"
seedpod run study.yaml >/dev/null
say "trained a study"

runs=(study/runs/*)
seedpod report study --to report.html --to report.pdf --to report.csv >/dev/null
seedpod eval "${runs[0]}" >/dev/null
seedpod render "${runs[0]}" --to video.mp4 >/dev/null
seedpod export "${runs[0]}" --to policy.onnx >/dev/null
for file in report.html report*.pdf report.csv video.mp4 policy.onnx; do
  [[ -s $file ]] || fail "$file was not written"
done
python -c 'import seedpod; assert len(seedpod.report("study").frame()) > 0'
say "reported, evaluated, rendered and exported"

mkfifo address
seedpod tensorboard study --json >address &
board=$!
read -r answer <address || fail "TensorBoard did not start"
timeout 60 python - "$answer" <<'END' || fail "TensorBoard shows no runs"
import json, sys, time, urllib.request

direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
while not json.load(direct.open(json.loads(sys.argv[1])["url"].rstrip("/") + "/data/runs")):
    time.sleep(0.5)
END
say "the lowest versions do the main job"

#!/bin/bash
# Installs or upgrades the operator, with the images that `make push` pushed. `make deploy` calls this.
#
# REGISTRY, TAG    as for images.sh
# ONLY_NAMESPACE   install into this namespace and serve only it, in place of all namespaces
# KUBE_CONTEXT     default: kubectl's current context
set -euo pipefail
cd "$(dirname "$0")/.."

fail() { echo "error: $*" >&2; exit 2; }
[[ -n ${REGISTRY:-} ]] || fail "name the registry, as in: make deploy REGISTRY=ghcr.io/you"
command -v kubectl >/dev/null || fail "kubectl is not installed"
operator=$(images/images.sh name operator)
trainer=$(images/images.sh name trainer)
context=${KUBE_CONTEXT:-$(kubectl config current-context)}
namespace=${ONLY_NAMESPACE:-seedpod-system}

overlay=$(mktemp -d)
trap 'rm -rf "$overlay"' EXIT
cp -R manifests "$overlay/manifests"
cat >"$overlay/kustomization.yaml" <<END
namespace: "$namespace"
resources: [${ONLY_NAMESPACE:+manifests/crds, }manifests${ONLY_NAMESPACE:+/single-namespace}]
patches:
  - target: {kind: Deployment}
    patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: seedpod-operator}
      spec:
        template:
          spec:
            containers:
              - name: operator
                image: "$operator"
                env: [{name: SEEDPOD_TRAINER_IMAGE, value: "$trainer"}]
END

echo "Installing $operator into $namespace, in the context $context"
kubectl --context "$context" apply --server-side --force-conflicts --kustomize "$overlay"
kubectl --context "$context" rollout status --namespace "$namespace" deployment/seedpod-operator --timeout 5m

# kubectl apply -k manifests/ installs the operator for all namespaces. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: seedpod-system
resources: [crds, cluster-wide, operator]

# An operator that lives in one namespace, serves only that one, and has no cluster-wide rights.
# Set the namespace in an overlay. The CRDs are installed apart: kubectl apply -k manifests/crds
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../operator]
patches:
  - target: {kind: ClusterRole}
    options: {allowKindChange: true}
    patch: '[{"op": "replace", "path": "/kind", "value": "Role"}]'
  - target: {kind: ClusterRoleBinding}
    options: {allowKindChange: true}
    patch: |-
      - {op: replace, path: /kind, value: RoleBinding}
      - {op: replace, path: /roleRef/kind, value: Role}
  - target: {kind: Deployment}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: SEEDPOD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}

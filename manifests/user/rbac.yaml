apiVersion: v1
kind: ServiceAccount
metadata:
  name: seedpod-user
---
# All that the command line and the Python API need in a namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seedpod-user
rules:
  - apiGroups: [seedpod.dev]
    resources: [studies, renders]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""] # create and delete are for the pods that reach a claim, and for `seedpod doctor`
    resources: [pods]
    verbs: [get, list, create, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [configmaps, events, persistentvolumeclaims]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list]
  - apiGroups: [kubeflow.org]
    resources: [tfjobs]
    verbs: [get, list]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seedpod-user
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: seedpod-user}
subjects:
  - {kind: ServiceAccount, name: seedpod-user}

# Whoever may create pods in a namespace may create studies there, and whoever may view it sees them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedpod-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [seedpod.dev]
    resources: [studies, renders]
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedpod-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [seedpod.dev]
    resources: [studies, renders]
    verbs: [get, list, watch]

apiVersion: v1
kind: ServiceAccount
metadata:
  name: seedpod-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedpod-operator
rules:
  - apiGroups: [seedpod.dev]
    resources: [studies, renders]
    verbs: [get, list, watch]
  - apiGroups: [seedpod.dev]
    resources: [studies/status, renders/status]
    verbs: [update]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch, create, delete]
  - apiGroups: [kubeflow.org]
    resources: [tfjobs]
    verbs: [list, watch, create, delete]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [list, watch, create, delete]
  - apiGroups: [apps] # TensorBoard
    resources: [deployments]
    verbs: [list, watch, create, delete]
  - apiGroups: [networking.k8s.io] # runs of several pods
    resources: [networkpolicies]
    verbs: [list, watch, create, delete]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch, create, delete]
  - apiGroups: [""] # results come in termination messages
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""] # a ledger that is already in the output comes in the log of the job that claims it
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""] # ledgers
    resources: [configmaps]
    verbs: [get, list, create, update, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: seedpod-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seedpod-operator}
subjects:
  - {kind: ServiceAccount, name: seedpod-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seedpod-leader-election
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create] # which RBAC cannot limit to a name
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [seedpod-operator]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seedpod-leader-election
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: seedpod-leader-election}
subjects:
  - {kind: ServiceAccount, name: seedpod-operator}
---
# The command line reads the images from the Deployment, for its own short-lived pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seedpod-settings-reader
rules:
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [seedpod-operator]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seedpod-settings-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: seedpod-settings-reader}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}

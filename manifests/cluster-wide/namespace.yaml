apiVersion: v1
kind: Namespace
metadata:
  name: seedpod-system
  labels:
    pod-security.kubernetes.io/enforce: restricted

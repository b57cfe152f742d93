# A service account for a notebook or a pipeline: kubectl apply -n NAMESPACE -k manifests/user
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rbac.yaml]

images:
  # Where `make push REGISTRY=...` put them. Leave it empty if the nodes hold the images already.
  registry: ""
  # By default, the chart's appVersion.
  tag: ""
  # Names of Secrets with registry credentials, for the operator's pods. Studies have pods.imagePullSecrets.
  pullSecrets: []

# Serve every namespace. With false, the operator serves the release's namespace and has no rights outside it.
clusterWide: true

crds:
  # Install and upgrade the CRDs. They stay at uninstall. Only one release in a cluster can own them.
  install: true

# One replica leads, and the others take over if it stops.
replicas: 1

# The kind of workload, for studies that name none.
backend: auto

# More variables of the operator, such as SEEDPOD_RUN_AS_USER: "0". docs/operator.md lists them.
env: {}

metrics:
  serviceMonitor:
    # Needs the Prometheus Operator. Without it, scrape the Service seedpod-operator-metrics or the annotated pods.
    enabled: false
    labels: {}

resources:
  requests: {cpu: 50m, memory: 200Mi}
  limits: {memory: 512Mi}
nodeSelector: {}
tolerations: []
priorityClassName: ""

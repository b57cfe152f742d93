apiVersion: apps/v1
kind: Deployment
metadata:
  name: seedpod-operator
  labels:
    app.kubernetes.io/name: seedpod-operator
spec:
  replicas: 1
  strategy:
    type: Recreate # the first release's operator holds no Lease, so it must be gone before another starts
  selector:
    matchLabels:
      app.kubernetes.io/name: seedpod-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: seedpod-operator
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: seedpod-operator
      enableServiceLinks: false # a Service named seedpod would bring SEEDPOD_ variables of its own
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: seedpod-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: seedpod-operator:0.1.0
          command: [python, -m, seedpod_operator]
          env:
            - {name: SEEDPOD_TRAINER_IMAGE, value: "seedpod-trainer:0.1.0"}
            - {name: SEEDPOD_BACKEND, value: auto}
            - {name: SEEDPOD_TEMPLATES, value: /etc/seedpod/templates}
            - {name: SEEDPOD_HTTP_ADDRESS, value: 0.0.0.0}
            - {name: OPENBLAS_NUM_THREADS, value: "1"}
          ports:
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 200Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: templates, mountPath: /etc/seedpod/templates}
      volumes:
        - name: templates
          configMap: {name: seedpod-templates, optional: true}

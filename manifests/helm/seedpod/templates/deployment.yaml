{{- $env := dict
  "SEEDPOD_TRAINER_IMAGE" (include "seedpod.image" (list . "trainer"))
  "SEEDPOD_BACKEND" .Values.backend
  "SEEDPOD_TEMPLATES" "/etc/seedpod/templates"
  "SEEDPOD_HTTP_ADDRESS" "0.0.0.0"
  "OPENBLAS_NUM_THREADS" "1"
}}
{{- range list "SEEDPOD_NAMESPACE" "SEEDPOD_HTTP_PORT" }}
{{- if hasKey $.Values.env . }}
{{- fail (printf "env.%s would not fit the chart's roles and probes. Leave it out; clusterWide sets the scope." .) }}
{{- end }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: seedpod-operator
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "seedpod.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "seedpod.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "seedpod.labels" . | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: seedpod-operator
      enableServiceLinks: false
      {{- with .Values.images.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "seedpod.labels" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: {{ include "seedpod.image" (list . "operator") | quote }}
          command: [python, -m, seedpod_operator]
          env:
            {{- range $name, $value := mergeOverwrite $env .Values.env }}
            {{- /* As JSON first, since Helm would print a large number with an exponent. */}}
            {{- $text := kindIs "string" $value | ternary $value (toJson $value) }}
            - {name: {{ quote $name }}, value: {{ replace "$" "$$" $text | toJson }}}
            {{- end }}
            {{- if not .Values.clusterWide }}
            - {name: SEEDPOD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            {{- end }}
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
          resources: {{ toJson .Values.resources }}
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

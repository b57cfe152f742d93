apiVersion: v1
kind: Service
metadata:
  name: seedpod-operator-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "seedpod.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "seedpod.labels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: seedpod-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson .Values.metrics.serviceMonitor.labels }}
spec:
  selector:
    matchLabels:
      {{- include "seedpod.labels" . | nindent 6 }}
  endpoints:
    - port: metrics
{{- end }}

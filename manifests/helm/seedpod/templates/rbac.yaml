{{- /* The roles are those of the kustomize manifests, which files/ links to. This does what their overlays do. */}}
{{- range .Files.Get "files/rbac.yaml" | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- if not $.Values.clusterWide }}
{{- range compact (list $object $object.roleRef) }}
{{- $_ := set . "kind" (trimPrefix "Cluster" .kind) }}
{{- end }}
{{- end }}
{{- if not (hasPrefix "Cluster" $object.kind) }}
{{- $_ := set $object.metadata "namespace" $.Release.Namespace }}
{{- end }}
{{- range $object.subjects }}
{{- if eq .kind "ServiceAccount" }}
{{- $_ := set . "namespace" $.Release.Namespace }}
{{- end }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- if .Values.clusterWide }}
---
{{ .Files.Get "files/user-roles.yaml" }}
{{- end }}

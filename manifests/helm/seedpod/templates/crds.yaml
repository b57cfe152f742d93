{{- /* Helm never upgrades a chart's crds/ folder, so they are templates. files/crds is a link to manifests/crds. */}}
{{- if .Values.crds.install }}
{{- range list "studies" "renders" }}
{{- $crd := $.Files.Get (printf "files/crds/%s.yaml" .) | required "files/crds must be a link to manifests/crds, or a copy" | fromYaml }}
{{- /* Deleting a CRD would delete every user's resources of that kind. */}}
{{- $kept := dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ merge $crd $kept | toYaml }}
{{- end }}
{{- end }}

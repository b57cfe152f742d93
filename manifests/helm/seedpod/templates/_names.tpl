{{/* Objects have the same fixed names as in the kustomize manifests: the client finds the operator by its name. */}}

{{- define "seedpod.labels" -}}
app.kubernetes.io/name: seedpod-operator
{{- end }}

{{/* Takes the values' root and "operator" or "trainer". */}}
{{- define "seedpod.image" -}}
{{- $root := first . }}
{{- with $root.Values.images.registry }}{{ trimSuffix "/" . }}/{{ end -}}
seedpod-{{ last . }}:{{ $root.Values.images.tag | default $root.Chart.AppVersion }}
{{- end }}

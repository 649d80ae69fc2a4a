{{- /* The real chart's source is not public. This honours only its documented keys. */}}
{{- $release := .Release.Name }}
{{- $key := required "ngc_api_key is required" .Values.ngc_api_key }}
{{- if .Values.ptmPull }}
{{- $_ := required "ptmApiKey is required when ptmPull is true" .Values.ptmApiKey }}
{{- end }}
{{- $pod := dict "imagePullSecrets" (list (dict "name" "imagepullsecret")) }}
{{- range $part := list "app" "workflow" }}
{{- $name := print $release "-" $part "-pod" }}
{{ include "standin.workload" (dict "name" $name "labels" (dict "name" $name) "pod" $pod) }}
{{- end }}
{{ include "standin.service" (dict "name" (print $release "-service") "app" (print $release "-app-pod") "port" 8000 "portName" "api") }}
---
apiVersion: v1
kind: Secret
metadata: {name: imagepullsecret}
type: kubernetes.io/dockerconfigjson
data:
  .dockerconfigjson: {{ dict "auths" (dict "nvcr.io" (dict "username" "$oauthtoken" "password" $key)) | toJson | b64enc }}

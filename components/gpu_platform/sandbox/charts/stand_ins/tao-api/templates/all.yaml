{{- $release := .Release.Name }}
{{- $env := list (dict "name" "HOSTBASEURL" "value" .Values.hostBaseUrl) (dict "name" "NUM_GPU_PER_NODE" "value" (toString .Values.maxNumGpuPerNode)) }}
{{- $container := dict "image" (print .Values.image.repository ":" .Values.image.tag) "env" $env "securityContext" (dict "privileged" true) "volumeMounts" (list (dict "name" "shared" "mountPath" "/shared")) }}
{{- $claim := dict "name" "shared" "persistentVolumeClaim" (dict "claimName" (print $release "-pvc")) }}
{{- $pod := dict "imagePullSecrets" (list (dict "name" .Values.imagePullSecret)) "volumes" (list $claim) }}
{{- range $part := compact (list "app" "workflow" (ternary "" "jupyterlab" (empty .Values.ngcCollaterals))) }}
{{- $name := print $release "-" $part "-pod" }}
{{ include "standin.workload" (dict "name" $name "labels" (dict "name" $name) "container" $container "pod" $pod) }}
{{- end }}
{{ include "standin.service" (dict "name" (print $release "-service") "app" (print $release "-app-pod") "port" 8000 "portName" "api") }}
{{ include "standin.crd" (dict "kind" "DgxJob" "plural" "dgxjobs" "group" "dgx-job-manager.nvidia.io" "version" "v1alpha1") }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ $release }}-pvc}
spec:
  accessModes: [{{ .Values.storageAccessMode }}]
  resources: {requests: {storage: {{ .Values.storageSize }}}}
  {{- with .Values.storageClassName }}
  storageClassName: {{ . }}
  {{- end }}

{{- /* As in the real chart, these are always there and rely on an nginx annotation for their protection. */}}
{{- range $route, $path := dict "auth" "orgs(/|$)(.*)" "login" "login" }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $release }}-ingress-{{ $route }}
  annotations:
    kubernetes.io/ingress.class: nginx
    {{- if eq $route "auth" }}
    nginx.ingress.kubernetes.io/auth-url: http://{{ $release }}-service.{{ $.Release.Namespace }}.svc.cluster.local:8000/api/v1/auth
    {{- end }}
spec:
  rules:
    - host: {{ $.Values.host | default "" | quote }}
      http:
        paths:
          - path: /{{ $.Release.Namespace }}/api/v1/{{ $path }}
            pathType: Prefix
            backend: {service: {name: {{ $release }}-service, port: {number: 8000}}}
{{- end }}

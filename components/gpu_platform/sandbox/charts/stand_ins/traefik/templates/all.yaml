{{- $name := .Values.fullnameOverride | default (ternary .Release.Name (print .Release.Name "-traefik") (contains "traefik" .Release.Name)) }}
{{- $labels := dict "app.kubernetes.io/name" "traefik" "app.kubernetes.io/instance" (print .Release.Name "-" .Release.Namespace) }}
{{- $serviceName := .Values.service.nameOverride | default $name }}
{{- $service := print .Release.Namespace "/" $name }}
{{- $args := list }}
{{- with .Values.providers.kubernetesIngress }}
{{- if and .enabled .publishedService.enabled }}
{{- $args = append $args (print "--providers.kubernetesingress.ingressendpoint.publishedservice=" (.publishedService.pathOverride | default $service)) }}
{{- end }}
{{- if .ingressClass }}
{{- $args = append $args (print "--providers.kubernetesingress.ingressClass=" .ingressClass) }}
{{- end }}
{{- end }}
{{- with .Values.providers.kubernetesIngressNGINX }}
{{- if and .enabled .publishService.enabled }}
{{- $args = append $args (print "--providers.kubernetesingressnginx.publishservice=" $service) }}
{{- end }}
{{- end }}
{{- $container := merge (dict "args" $args) (include "standin.restricted" . | fromYaml) }}
{{- $from := merge (dict "replicaCount" .Values.deployment.replicas) .Values.AsMap }}
{{ include "standin.workload" (dict "name" $name "labels" $labels "from" $from "container" $container) }}

{{- if .Values.service.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $serviceName }}
  labels: {{ $labels | toJson }}
  annotations: {{ .Values.service.annotations | toJson }}
spec:
  {{- .Values.service.spec | toYaml | nindent 2 }}
  selector: {{ $labels | toJson }}
  ports:
    {{- range $port, $settings := .Values.ports }}
    {{- if dig "expose" "default" false $settings }}
    - {name: {{ $port }}, port: {{ $settings.exposedPort }}, targetPort: {{ $settings.port }}}
    {{- end }}
    {{- end }}
{{- end }}

{{- if .Values.ingressClass.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: {{ .Values.ingressClass.name | default $name }}
  annotations: {ingressclass.kubernetes.io/is-default-class: {{ .Values.ingressClass.isDefaultClass | quote }}}
spec: {controller: traefik.io/ingress-controller}
{{- end }}

{{- range $store, $spec := .Values.tlsStore }}
---
apiVersion: traefik.io/v1alpha1
kind: TLSStore
metadata: {name: {{ $store }}}
spec: {{ $spec | toJson }}
{{- end }}

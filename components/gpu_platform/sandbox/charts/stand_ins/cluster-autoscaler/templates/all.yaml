{{- $name := .Values.fullnameOverride | default (print .Release.Name "-" .Values.cloudProvider "-cluster-autoscaler") }}
{{- $account := .Values.rbac.serviceAccount.name | default $name }}
{{ include "standin.account" (dict "name" $account "from" .Values.rbac.serviceAccount) }}
{{- /* Like the real chart, it deploys nothing until it is told which groups to scale. */}}
{{- if or .Values.autoDiscovery.clusterName .Values.autoscalingGroups }}
{{ include "standin.workload" (dict "name" $name "from" .Values.AsMap "pod" (dict "serviceAccountName" $account)) }}
{{- end }}

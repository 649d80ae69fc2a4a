{{- $container := dict "securityContext" (dict "privileged" true) }}
{{ include "standin.workload" (dict "name" .Values.controller.name "from" .Values.controller "container" $container) }}
{{ include "standin.workload" (dict "kind" "DaemonSet" "name" .Values.node.name "from" .Values.node "container" $container) }}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: {{ .Values.driver.name }}}
spec: {attachRequired: false}

{{- $name := .Values.fullnameOverride | default "cert-manager" }}
{{- $restricted := include "standin.restricted" . | fromYaml }}
{{- $args := list (print "--cluster-resource-namespace=" (.Values.clusterResourceNamespace | default .Release.Namespace)) (print "--enable-certificate-owner-ref=" .Values.enableCertificateOwnerRef) }}
{{- $labels := dict "app.kubernetes.io/name" "cert-manager" "app.kubernetes.io/component" "controller" }}
{{ include "standin.account" (dict "name" (.Values.serviceAccount.name | default $name) "from" .Values.serviceAccount) }}
{{ include "standin.workload" (dict "name" $name "labels" $labels "from" .Values.AsMap "container" (merge (dict "args" $args) $restricted) "pod" (dict "serviceAccountName" (.Values.serviceAccount.name | default $name))) }}
{{- range $part := list "webhook" "cainjector" }}
{{- $labels := dict "app.kubernetes.io/name" $part "app.kubernetes.io/component" $part }}
{{ include "standin.workload" (dict "name" (print $name "-" $part) "labels" $labels "from" (index $.Values $part) "container" $restricted) }}
{{- end }}
{{ include "standin.service" (dict "name" (print $name "-webhook") "port" 443) }}
{{- if .Values.startupapicheck.enabled }}
{{ include "standin.hook" (dict "name" (print $name "-startupapicheck") "hook" "post-install" "from" .Values.startupapicheck "container" $restricted) }}
{{- end }}

{{- if or .Values.crds.enabled .Values.installCRDs }}
{{- $shared := dict "group" "cert-manager.io" "keep" .Values.crds.keep }}
{{ include "standin.crd" (merge (dict "kind" "Certificate" "plural" "certificates") $shared) }}
{{ include "standin.crd" (merge (dict "kind" "Issuer" "plural" "issuers") $shared) }}
{{ include "standin.crd" (merge (dict "kind" "ClusterIssuer" "plural" "clusterissuers" "scope" "Cluster") $shared) }}
{{ include "standin.crd" (merge (dict "kind" "Challenge" "plural" "challenges" "group" "acme.cert-manager.io") $shared) }}
{{- end }}

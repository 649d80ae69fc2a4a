{{ include "standin.workload" (dict "name" .Release.Name "container" (include "standin.restricted" . | fromYaml)) }}

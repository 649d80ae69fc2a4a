operator: {priorityClassName: system-node-critical, upgradeCRD: true}
daemonsets:
  priorityClassName: system-node-critical
  tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
driver: {enabled: true}
toolkit: {enabled: true}
devicePlugin: {enabled: true, config: {create: false, name: "", default: ""}}
mig: {strategy: single}
migManager: {enabled: true}
dcgmExporter: {enabled: true}
nfd: {enabled: true}
node-feature-discovery:
  postDeleteCleanup: true
  master: {priorityClassName: system-node-critical}
  worker:
    priorityClassName: system-node-critical
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]

driver: {name: nfs.csi.k8s.io}
controller: {name: csi-nfs-controller, priorityClassName: system-cluster-critical}
node:
  name: csi-nfs-node
  priorityClassName: system-cluster-critical
  tolerations: [{operator: Exists}]

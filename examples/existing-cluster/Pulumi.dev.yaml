config:
  pulumi:disable-default-providers: ["kubernetes"]
  gpu-platform:cluster:
    cloud: existing
    kubeconfig: ~/.kube/config
    context: my-gpu-cluster
    driver: preinstalled  # or operator, when the nodes lack the NVIDIA driver
    gpuTaints: [{key: dedicated, value: gpu, effect: NoSchedule}]
    sharedStorageClass: nfs-client  # a ReadWriteMany class of that cluster
  gpu-platform:ingress:
    host: ml.example.com
    allowedCidrs: [203.0.113.0/24]  # replace with the addresses that you connect from
  gpu-platform:workspaces:
    vision: {gpus: 2}

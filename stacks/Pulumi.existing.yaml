# yaml-language-server: $schema=../components/gpu_platform/stack.schema.json
# TAO needs your NGC key: pulumi config set --secret gpu-platform:ngcApiKey
config:
  pulumi:disable-default-providers: ["kubernetes"]
  gpu-platform:cluster:
    cloud: existing
    kubeconfig: ~/.kube/config
    context: my-gpu-cluster
    driver: operator  # or preinstalled, when the nodes already have the NVIDIA driver and toolkit
    sharedStorageClass: nfs-client  # a ReadWriteMany class of that cluster
  gpu-platform:gpuOperator: {}
  gpu-platform:ingress:
    host: tao.example.com
    allowedCidrs: [203.0.113.0/24]  # replace with the addresses that you connect from
    tls: {mode: selfSigned}
  gpu-platform:tao: {version: 5.5.0}

# yaml-language-server: $schema=../components/gpu_platform/stack.schema.json
# TAO needs your NGC key: pulumi config set --secret gpu-platform:ngcApiKey
config:
  pulumi:disable-default-providers: ["kubernetes"]
  gpu-platform:cluster:
    cloud: aks
    region: eastus
    allowedCidrs: [203.0.113.0/24]  # replace with the addresses that you connect from
    gpuPools:
      train: {gpu: A100, min: 1, max: 4}
    sharedStorage: {sizeGib: 1024, keepOnDestroy: true}
  gpu-platform:gpuOperator: {}
  gpu-platform:ingress:
    host: tao.example.com
    tls: {mode: selfSigned}
  gpu-platform:tao: {version: 5.5.0}

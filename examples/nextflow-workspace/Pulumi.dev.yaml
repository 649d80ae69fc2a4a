config:
  pulumi:disable-default-providers: ["kubernetes"]
  gpu-platform:cluster:
    cloud: gke
    project: my-project
    region: us-central1
    allowedCidrs: [203.0.113.0/24]  # replace with the addresses that you connect from
    gpuPools:
      fold: {gpu: L4, min: 0, max: 8, spot: true}
  gpu-platform:workspaces:
    pipelines: {gpus: 8, pool: fold, storageGib: 500}

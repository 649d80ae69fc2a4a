# The GKE options that exclude those of Pulumi.gke-full.yaml.
config:
  pulumi:disable-default-providers: ["kubernetes"]
  gpu-platform:cluster:
    cloud: gke
    region: us-central1
    project: my-project
    privateEndpoint: true
    allowedCidrs: [10.0.0.0/8]
    driver: operator
    gpuPools:
      train: {gpu: A100, min: 1, max: 2}
      dev: {gpu: L4, min: 1, timeSlices: 2}
      split: {gpu: A100, min: 0, max: 1, mig: 3g.20gb}
    sharedStorage: {existingId: projects/my-project/locations/us-central1-a/instances/kept-files}
    network:
      id: projects/my-project/global/networks/existing-network
      subnetIds: [projects/my-project/regions/us-central1/subnetworks/nodes]
      podRangeName: pods
      serviceRangeName: services
  gpu-platform:gpuOperator: {}
  gpu-platform:ingress:
    host: tao.example.com
    internal: true
    dnsZone: example-com
    tls: {mode: selfSigned}
  gpu-platform:tao: {version: 5.5.0}

# The EKS options that exclude those of Pulumi.eks-full.yaml.
config:
  pulumi:disable-default-providers: ["kubernetes", "aws"]
  gpu-platform:cluster:
    cloud: eks
    region: eu-west-1
    privateEndpoint: true
    allowedCidrs: [10.0.0.0/8]
    kubernetesVersion: "1.35"
    driver: preinstalled
    systemPool: {machine: m7g.xlarge}
    network:
      id: vpc-0123456789abcdef0
      subnetIds: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
    gpuPools:
      train: {machine: g6.2xlarge, min: 1, zones: [eu-west-1b]}
    sharedStorage: {existingId: fs-0123456789abcdef0}
  gpu-platform:gpuOperator: {}
  gpu-platform:ingress:
    host: example.com
    internal: true
    dnsZone: Z0123456789ABCDEFGHIJ
    tls: {mode: selfSigned}

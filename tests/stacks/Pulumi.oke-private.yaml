# The OKE options that exclude those of Pulumi.oke-full.yaml.
config:
  pulumi:disable-default-providers: ["kubernetes", "oci"]
  gpu-platform:cluster:
    cloud: oke
    region: eu-frankfurt-1
    tenancyId: ocid1.tenancy.oc1..example
    compartmentId: ocid1.tenancy.oc1..example
    privateEndpoint: true
    kubernetesVersion: "1.35.2"
    driver: preinstalled
    systemPool: {machine: VM.Standard.A1.Flex}
    auth: {loginMode: InstancePrincipal}
    network:
      id: ocid1.vcn.oc1.eu-frankfurt-1.existing
      subnetIds: [ocid1.subnet.oc1.eu-frankfurt-1.nodes]
      apiSubnetId: ocid1.subnet.oc1.eu-frankfurt-1.endpoint
      loadBalancerSubnetId: ocid1.subnet.oc1.eu-frankfurt-1.services
    gpuPools:
      train: {machine: VM.GPU.A10.2, min: 1, max: 2, zones: [EU-FRANKFURT-1-AD-2]}
    sharedStorage: {existingId: ocid1.filesystem.oc1.eu_frankfurt_1.kept}
  gpu-platform:gpuOperator: {}
  gpu-platform:ingress:
    host: example.com
    internal: true
    allowedCidrs: [10.0.0.0/8]
    dnsZone: ocid1.dns-zone.oc1.eu-frankfurt-1.private
    tls: {mode: selfSigned}

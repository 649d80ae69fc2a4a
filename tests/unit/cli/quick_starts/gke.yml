name: vision-lab
provider:
  project: <replace-with-a-project>
  credentials: >
    {"private_key": "SECRET-google"}
spec:
  region: europe-west4
  zone: europe-west4-b
  network_cidr_range: 10.40.0.0/24
  machine_type: n1-standard-16
  gpu_type: nvidia-tesla-t4
  gpu_count: 2
  node_count: 3
  ngc_api_key: SECRET-ngc
  chart: https://helm.ngc.nvidia.com/nvidia/tao/charts/tao-toolkit-api-5.2.0.tgz

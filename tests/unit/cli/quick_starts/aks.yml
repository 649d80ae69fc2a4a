name: vision-lab
backend:
  container_name: states
  client_secret: SECRET-backend
provider:
  subscription_id: 11111111-2222-3333-4444-555555555555
  client_secret: SECRET-provider
spec:
  region: West Europe
  virtual_network_address_space: 10.40.0.0/16
  node_pool_name: Trainers
  vm_size: Standard_NC24ads_A100_v4
  node_count: 2
  ngc_api_key: SECRET-ngc
  chart: https://user:SECRET-url@charts.example.com/tao-api-5.5.0
  chart_values: |
    host: tao.example.com
    imagePullPolicy: IfNotPresent
    imagePyt: nvapi-SECRET-misplaced
    wandbApiKey: SECRET-wandb
    env: [{name: TOKEN, value: SECRET-env}]
  favourite_colour: SECRET-unknown

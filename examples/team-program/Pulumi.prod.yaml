config:
  pulumi:disable-default-providers: ["kubernetes"]
  team-program:cluster:
    cloud: aks
    region: eastus
    allowedCidrs: [203.0.113.0/24]  # replace with the addresses that you connect from
    gpuPools:
      embed: {gpu: T4, min: 1, max: 2}
    sharedStorage: false
  # To deploy, replace it: pulumi config set --secret databaseKey
  team-program:databaseKey: {secure: placeholder}

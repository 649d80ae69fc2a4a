config:
  pulumi:disable-default-providers: ["kubernetes"]
  team-program:cluster:
    cloud: existing
    kubeconfig: ~/.kube/config
    context: my-gpu-cluster
  # To deploy, replace it: pulumi config set --secret databaseKey
  team-program:databaseKey: {secure: placeholder}

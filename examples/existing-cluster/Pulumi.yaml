name: existing-cluster
description: The GPU Operator and TLS ingress on a cluster that is already there
runtime:
  name: python
  options:
    virtualenv: .venv

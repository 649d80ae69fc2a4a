name: gpu-platform
description: GPU Kubernetes with the NVIDIA GPU Operator, TLS ingress and the TAO API
runtime:
  name: python
  options:
    virtualenv: .venv
main: stacks/
stackConfigDir: stacks

name: minimal-cluster
description: One GPU pool on EKS, with the GPU Operator
runtime:
  name: python
  options:
    virtualenv: .venv

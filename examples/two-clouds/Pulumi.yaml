name: two-clouds
description: Training on AKS and serving on EKS, from one program
runtime:
  name: python
  options:
    virtualenv: .venv

name: nextflow-workspace
description: A GPU workspace on GKE, and the nextflow.config that uses it
runtime:
  name: python
  options:
    virtualenv: .venv

name: team-program
description: A team's own program, with a vector database beside its GPU jobs
runtime:
  name: python
  options:
    virtualenv: .venv

"""The NVIDIA GPU Operator and the proof that a GPU works."""

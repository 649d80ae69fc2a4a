"""NVIDIA's TAO Toolkit API."""

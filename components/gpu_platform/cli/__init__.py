"""The gpu-platform command."""

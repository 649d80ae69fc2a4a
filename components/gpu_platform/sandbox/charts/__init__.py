"""The chart repository that the sandbox serves on loopback."""

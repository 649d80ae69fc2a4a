"""What the simulated clouds answer, for the sandbox and the Pulumi mocks alike."""

"""Faults that a rehearsal makes in the cluster or the simulated cloud."""

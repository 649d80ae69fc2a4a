"""Cluster state in, findings out."""

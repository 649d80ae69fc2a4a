"""Namespaces, Helm releases and readiness gates."""

"""Traefik, cert-manager and certificates."""

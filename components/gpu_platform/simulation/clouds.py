"""Finds the simulated cloud behind a Pulumi package."""

from importlib import import_module

from gpu_platform.simulation.model import SimulatedCloud

CLOUD_OF_PACKAGE = {"azure-native": "aks", "aws": "eks", "gcp": "gke", "oci": "oke"}


def simulated_cloud(package: str) -> SimulatedCloud:
    cloud: SimulatedCloud = import_module(f"gpu_platform.simulation.{CLOUD_OF_PACKAGE[package]}").CLOUD
    return cloud

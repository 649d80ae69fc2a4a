from tests.conformance.subjects import REMOVED
from tests.conformance.suite import Mistake, TerraformConformance


class TestOke(TerraformConformance):
    cloud, package, provider = "oke", "oci", "oci"
    mistakes = {
        "enum": Mistake("NodePool", "nodeSourceDetails.sourceType", "DISK", "got DISK"),
        "unknown field": Mistake("Cluster", "options.gpus", 1, "Cluster.options.gpus maps to no"),
        "missing field": Mistake("NodePool", "nodeShape", REMOVED, '"node_shape" is required'),
        "type": Mistake("NodePool", "nodeConfigDetails.size", "many", "a number is required"),
        "function": Mistake("getShapes", "compartmentId", REMOVED, '"compartment_id" is required'),
        "provider": Mistake("oci", "auth", "Password", "got Password"),
    }

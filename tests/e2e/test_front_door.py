"""The front door in the cluster. What it does with requests is in traffic/."""


def test_its_pods_roll_when_the_api_gets_another_address(aks_rehearsal):
    (api,) = [s for s in aks_rehearsal.objects["services"] if s["metadata"]["name"] == "tao-api-service"]
    pods = [p["metadata"] for p in aks_rehearsal.objects["pods"] if "front-door" in p["metadata"]["name"]]
    assert {pod["annotations"]["gpu-platform/upstream"] for pod in pods} == {api["spec"]["clusterIP"]}

"""Where the T4 is. No machine type implies it, and the provider cannot list a zone's accelerators.

Figures: Google's accelerator list as recorded in May 2023 in tools/acceleratortypezone.csv of
github.com/Cyclenerd/google-cloud-pricing-cost-calculator.
"""

_ZONE_LETTERS = {
    "asia-east1": "ac",
    "asia-east2": "ac",
    "asia-northeast1": "ac",
    "asia-northeast3": "bc",
    "asia-south1": "abc",
    "asia-southeast1": "abc",
    "asia-southeast2": "ab",
    "australia-southeast1": "ac",
    "europe-central2": "bc",
    "europe-west1": "bcd",
    "europe-west2": "ab",
    "europe-west3": "b",
    "europe-west4": "abc",
    "me-west1": "bc",
    "northamerica-northeast1": "c",
    "southamerica-east1": "ac",
    "us-central1": "abcf",
    "us-east1": "acd",
    "us-east4": "abc",
    "us-east7": "b",
    "us-west1": "ab",
    "us-west2": "bc",
    "us-west3": "b",
    "us-west4": "ab",
}


def t4_zones(region: str) -> list[str]:
    return [f"{region}-{letter}" for letter in _ZONE_LETTERS.get(region, "")]

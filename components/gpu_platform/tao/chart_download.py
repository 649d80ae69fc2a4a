"""Fetches a chart's archive from where Helm will: a URL, a repository or an OCI registry."""

import re
from urllib.parse import urljoin

import httpx
import yaml

from gpu_platform.tao.chart_contents import UnreadableChartError

Login = tuple[str, str] | None
_OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def download_chart(
    client: httpx.Client, chart: str, version: str, repository: str | None, login: Login
) -> bytes:
    try:
        if chart.startswith("oci://"):
            return _from_registry(client, chart, version, login)
        if repository is None:
            return _get(client, chart, login).content
        base = repository.rstrip("/") + "/"
        listed = yaml.safe_load(_get(client, base + "index.yaml", login).text)["entries"].get(chart, ())
        urls = [
            entry["urls"][0] for entry in listed if str(entry["version"]).lstrip("v") == version.lstrip("v")
        ]
        if not urls:
            raise UnreadableChartError(f"The repository has no {chart} {version}")
        url = urljoin(base, urls[0])
        same_host = httpx.URL(url).netloc == httpx.URL(base).netloc
        return _get(client, url, login if same_host else None).content
    except httpx.HTTPStatusError as error:
        raise UnreadableChartError(f"The server answered {error.response.status_code}") from None
    except httpx.HTTPError as error:
        raise UnreadableChartError(f"The server cannot be reached ({type(error).__name__})") from None
    except (LookupError, TypeError, ValueError, yaml.YAMLError):
        raise UnreadableChartError("The server's answer is not that of a chart repository") from None


def _get(
    client: httpx.Client, url: str, login: Login, headers: dict[str, str] | None = None
) -> httpx.Response:
    return client.get(url, auth=login, headers=headers, follow_redirects=True).raise_for_status()


def _from_registry(client: httpx.Client, chart: str, version: str, login: Login) -> bytes:
    host, _, reference = chart.removeprefix("oci://").partition("/")
    name = reference.partition(":")[0]
    base, headers = f"https://{host}/v2/{name}", {"Accept": _OCI_MANIFEST}
    manifest = f"{base}/manifests/{version.replace('+', '_')}"
    challenge = client.get(manifest, headers=headers).headers.get("WWW-Authenticate", "")
    if challenge.lower().startswith("bearer"):
        fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        granted = _get(client, str(httpx.URL(fields.pop("realm"), params=fields)), login).json()
        headers["Authorization"] = f"Bearer {granted.get('token') or granted['access_token']}"
        login = None
    layers = _get(client, manifest, login, headers).json()["layers"]
    digests = [layer["digest"] for layer in layers if "chart.content" in layer["mediaType"]]
    return _get(client, f"{base}/blobs/{digests[0]}", login, headers).content

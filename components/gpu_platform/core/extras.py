"""How to add an extra to this installation. The package is in no index, so its bare name will not do."""

import json
import shlex
from importlib import metadata
from urllib.parse import unquote, urlsplit

_DISTRIBUTION = "gpu-platform"


def install_command(extra: str) -> str:
    """Names the place that the package came from, as pip and uv record it (PEP 610)."""
    try:
        origin = json.loads(metadata.distribution(_DISTRIBUTION).read_text("direct_url.json") or "")
        url = urlsplit(origin["url"])
    except (metadata.PackageNotFoundError, ValueError, KeyError):
        return f"pip install 'PATH-OF-ITS-CHECKOUT[{extra}]'"
    if origin.get("dir_info", {}).get("editable"):
        return shlex.join(["pip", "install", "--editable", f"{unquote(url.path)}[{extra}]"])
    # A user name or a query can be a token.
    host = url.netloc if url.netloc.startswith("git@") else url.netloc.rpartition("@")[2]
    place = f"{url.scheme}://{host}{url.path}"
    if vcs := origin.get("vcs_info"):
        place = f"{vcs['vcs']}+{place}@{vcs['commit_id']}"
    if folder := origin.get("subdirectory"):
        place += f"#subdirectory={folder}"
    return shlex.join(["pip", "install", f"{_DISTRIBUTION}[{extra}] @ {place}"])

"""A state kept in local files, which a kill can leave unreadable although it is whole."""

from pathlib import Path
from urllib.parse import unquote

UNREADABLE = "failed to load checkpoint: EOF"


def drop_torn_attributes(backend_url: str, stack: str) -> list[Path]:
    """Pulumi swaps the state in at once, but rewrites the optional `.attrs` file beside it in place."""
    if not backend_url.startswith("file://"):
        return []
    root = Path(unquote(backend_url.removeprefix("file://").partition("?")[0])).expanduser()
    names = {f"{stack.rpartition('/')[2]}.json{packed}.attrs" for packed in ("", ".gz")}
    found = (root / ".pulumi" / "stacks").rglob("*.attrs")
    torn = [path for path in found if path.name in names and path.stat().st_size == 0]
    for path in torn:
        path.unlink()
    return torn

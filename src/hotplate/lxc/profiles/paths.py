"""The folder in which a profile keeps its containers. Listing needs this option and no other."""

import re

from ..container import values
from .layers import Settings


def tidy_path(path: str) -> str:
    """LXC finds a running container only by the very spelling with which it was started."""
    return re.sub("/+", "/", path).rstrip("/") or path


def path_of(settings: Settings) -> str | None:
    """Empty for LXC's default, and None for one that cannot be."""
    path = tidy_path(str(settings.get("path", "")))
    try:
        if path:
            values.folder(path)
    except ValueError:
        return None
    return path

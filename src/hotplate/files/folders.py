"""Where Hotplate keeps its files, and how it keeps them private."""

import os
import tempfile
from pathlib import Path

from platformdirs.unix import Unix

_FOLDERS = Unix("hotplate")  # on macOS too


def data_folder() -> Path:
    return _FOLDERS.user_data_path


def cache_folder() -> Path:
    return _FOLDERS.user_cache_path


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step with one that only its owner can read."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise

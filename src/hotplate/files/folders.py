"""Where Hotplate keeps its files, and how it keeps them private."""

import os
import tempfile
from pathlib import Path


def _folder(variable: str, default: str) -> Path:
    """Not `platformdirs`, which ignores a relative path in the variable, and so would not find that state."""
    return Path(os.environ.get(variable) or Path.home() / default) / "hotplate"


def data_folder() -> Path:
    return _folder("XDG_DATA_HOME", ".local/share")


def cache_folder() -> Path:
    return _folder("XDG_CACHE_HOME", ".cache")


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

"""Bytes from a file, and text from bytes."""

import codecs
import os
from pathlib import Path

from hotplate.model.errors import InputError, Place, closest

MAX_FILE_BYTES = 8 * 2**20


def read_text(path: str | Path, name: str | None = None) -> str:
    """A file's text, with no byte-order mark and with plain line ends. `name` is what errors call it."""
    return decode(read_bytes(path, name), name or str(path))


def read_bytes(path: str | Path, name: str | None = None) -> bytes:
    name = name or str(path)
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"there is no file '{name}'", place=Place(name), hint=_neighbour(path)) from None
    except IsADirectoryError:
        raise InputError(f"'{name}' is a folder, not a file", place=Place(name)) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read '{name}': {cause}", place=Place(name)) from None
    return within_limit(data, name)


def within_limit(data: bytes, name: str) -> bytes:
    if len(data) > MAX_FILE_BYTES:
        message = f"'{name}' is larger than the limit of {MAX_FILE_BYTES >> 20} MiB"
        raise InputError(message, place=Place(name))
    return data


def _neighbour(path: str | Path) -> str | None:
    try:
        return closest(Path(path).name, os.listdir(Path(path).parent))
    except OSError:
        return None


def decode(data: bytes, name: str) -> str:
    """UTF-8, or UTF-16 with a byte-order mark."""
    encoding = "UTF-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "UTF-8"
    try:
        before, zero, _ = tidy(data.decode(encoding)).partition("\0")
        if not zero:
            return before
        cause = "zero bytes, as UTF-32 has, and UTF-16 without a byte-order mark"
    except UnicodeDecodeError as error:
        before = tidy(data[: error.start].decode(encoding, "replace"))
        cause = f"the byte 0x{data[error.start]:02x}"
    place, hint = Place(name, before.count("\n") + 1), "save it with the encoding UTF-8"
    raise InputError(f"the file is not {encoding} text: it has {cause}", place=place, hint=hint)


def tidy(text: str) -> str:
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

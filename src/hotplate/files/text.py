"""Bytes from a file, and text from bytes, whichever editor saved them."""

import codecs
import os
from pathlib import Path

from hotplate.model.errors import InputError, Place, closest

MAX_FILE_BYTES = 8 * 2**20

# UTF-32 comes first, since its little-endian mark starts with that of UTF-16.
MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
    encoding = _encoding(data)
    try:
        return tidy(data.decode(encoding))
    except UnicodeDecodeError as error:
        line = tidy(data[: error.start].decode(encoding, "replace")).count("\n") + 1
        raise InputError(
            f"the file is not {encoding.upper()} text: it has the byte 0x{data[error.start]:02x}",
            place=Place(name, line),
            hint="save it with the encoding UTF-8",
        ) from None


def tidy(text: str) -> str:
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows as a zero in every other byte.
    zeros = [byte == 0 for byte in data[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else "utf-8"

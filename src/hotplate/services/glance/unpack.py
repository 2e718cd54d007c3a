"""Unpacking a stream a piece at a time, however much it swells.

The libraries' file objects are not used: two of them end in silence at a later part that they cannot read.
"""

import importlib
import sys
import zlib
from collections.abc import Iterator
from typing import Any

from hotplate.model.errors import OperationError
from .source import PIECE

# Imported only when needed, since a Python may be built without them.
_DECOMPRESSORS = {
    "xz": ("lzma", "LZMADecompressor"),
    "bzip2": ("bz2", "BZ2Decompressor"),
    "zstd": ("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd", "ZstdDecompressor"),
}


class _Gzip:
    """zlib, with the interface of the others."""

    def __init__(self) -> None:
        self._inner = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
        self.needs_input, self.eof, self.unused_data = True, False, b""

    def decompress(self, data: bytes, most: int) -> bytes:
        piece = self._inner.decompress(self._inner.unconsumed_tail + data, most)
        self.needs_input, self.eof = len(piece) < most, self._inner.eof
        self.unused_data = self._inner.unused_data
        return piece


def _decompressor(packing: str) -> Any:
    if packing == "gzip":
        return _Gzip()
    module, name = _DECOMPRESSORS[packing]
    return getattr(importlib.import_module(module), name)()


def unpacked(pieces: Iterator[bytes], packing: str, name: str) -> Iterator[bytes]:
    """A file may have several parts, each packed by itself, with zeros between them."""
    part = None
    for data in pieces:
        while data or (part and not part.needs_input):
            if not part and not (data := data.lstrip(b"\0")):
                break
            try:
                part = part or _decompressor(packing)
                piece, data = part.decompress(data, PIECE), b""
            except Exception as error:  # each library has its own
                raise OperationError(f"{name} cannot be unpacked as {packing}: {error}") from None
            if part.eof:
                data, part = part.unused_data, None
            if piece:
                yield piece
    if part:
        raise OperationError(f"{name} cannot be unpacked as {packing}: it is cut short")

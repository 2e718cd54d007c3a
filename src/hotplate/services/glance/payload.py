"""From the file at a location to the bytes that Glance is to store: unpacked, and converted."""

import hashlib
import os
import re
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain

from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, OperationError
from hotplate.model.values import Json
from . import qemu
from .checksum import Checksum, Original
from .formats import SUFFIXES, disk_format_of, packing_of, refuse_misfit
from .source import PIECE, Location, Stream, start_of
from .unpack import unpacked

_SUFFIX = re.compile(rf"\.({'|'.join(SUFFIXES.values())}|zstd)($|[?#&])", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    location: Location
    disk_format: str | None  # of the stored bytes. None for those that are meant to stay packed.
    converts: bool = False
    converts_from: str | None = None  # if that is declared

    @property
    def looks_altered(self) -> bool:
        """Whether the stored bytes will not be the file's, as far as that shows without reading it."""
        return self.converts or bool(self.disk_format and _SUFFIX.search(self.location.url))

    def inspect(self) -> None:
        """Raise InputError unless its first bytes can be read, and will do."""
        try:
            with closing(Payload(self)) as payload:
                payload.open()
        except OperationError as error:
            raise InputError(error.problems) from None


class Payload:
    """Call `open`, then `convert`, and iterate once. These block, and `close` ends them from any thread."""

    def __init__(self, source: Source, checksum: Checksum | None = None) -> None:
        self._source, self._checksum, self._name = source, checksum, str(source.location)
        self.len: int | None = None  # where requests looks for a Content-Length
        self.count = 0
        self.is_altered = self.is_complete = False
        self.stream: Stream | None = None
        self._pieces: Iterator[bytes] = iter(())
        self._to_convert: str | None = None
        self._conversion = qemu.Conversion(self._name)
        self._sha512 = hashlib.sha512()
        self._stopped = False

    def open(self) -> None:
        source, name = self._source, self._name
        algorithms = {"sha512", self._checksum.algorithm} if self._checksum else {"sha512"}
        self.stream = stream = Stream(source.location, algorithms)
        start, self.len, self._pieces = stream.start, stream.len, iter(stream)
        if source.disk_format and (packing := packing_of(start)) in SUFFIXES:
            pieces, name = unpacked(self._pieces, str(packing), name), f"{name}, once unpacked,"
            if not (start := start_of(pieces)):
                raise OperationError(f"{name} is empty")
            self.len, self.is_altered, self._pieces = None, True, chain([start], pieces)
        actual = disk_format_of(start) if source.converts else None
        refuse_misfit(start, actual or source.disk_format, name)
        if source.converts and source.converts_from not in (None, actual or "raw"):
            raise OperationError(
                f"{name} is a {actual or 'raw'} image, not {source.converts_from}",
                hint="correct import_from_format, or leave it out",
            )
        if actual:
            qemu.refuse_by_header(start, actual, name)
            self._to_convert, self.is_altered = actual, True

    def convert(self) -> None:
        if self._to_convert:
            pieces = self._converted(self._pieces, self._to_convert)
            self._pieces = chain([next(pieces, b"")], pieces)

    def _converted(self, pieces: Iterator[bytes], disk_format: str) -> Generator[bytes, None, None]:
        try:
            with tempfile.TemporaryFile() as raw:
                with tempfile.TemporaryFile() as disk:
                    disk.writelines(self._unless_stopped(pieces))
                    disk.flush()
                    if self._checksum and (wrong := self.mismatch(self._checksum)):
                        raise OperationError(f"{self._name} was not converted, since {wrong}")
                    self._conversion.to_raw(disk, disk_format, raw)
                self.len = os.fstat(raw.fileno()).st_size
                raw.seek(0)
                yield from iter(lambda: raw.read(PIECE), b"")
        except OSError as error:
            raise OperationError(
                f"cannot convert {self._name} in {tempfile.gettempdir()}: {error.strerror}",
                hint="set TMPDIR to a folder with room for the image in both formats",
            ) from None

    def __iter__(self) -> Iterator[bytes]:
        for piece in self._unless_stopped(self._pieces):
            self.count += len(piece)
            if self.is_altered:
                self._sha512.update(piece)
            yield piece
        self.is_complete = True

    def _unless_stopped(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            if self._stopped:
                raise OperationError("the transfer was stopped")
            yield piece

    def close(self) -> None:
        self._stopped = True
        self._conversion.stop()
        if self.stream:
            self.stream.close()

    # Once all of it has been taken

    @property
    def original(self) -> Original:
        assert self.stream
        return Original(self.stream.count, self.stream.digests["sha512"])

    def mismatch(self, checksum: Checksum) -> str | None:
        assert self.stream
        actual = self.stream.digests[checksum.algorithm]
        return None if actual == checksum.digest else checksum.mismatch(actual)

    def is_stored_in(self, image: Json) -> bool:
        sha512 = self._sha512.hexdigest() if self.is_altered else self.original.sha512
        differs = image.get("os_hash_algo") == "sha512" and image["os_hash_value"] != sha512
        return not differs and image["size"] == (self.len or self.count)

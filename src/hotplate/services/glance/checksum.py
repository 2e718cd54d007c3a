"""Checking an image against the checksum of its source.

Glance tells an MD5 and one other hash, of the bytes that it stores. Where those cannot show that the
source had the checksum, a note on the image says that it was seen to when it was imported.
"""

import hashlib
import re
from collections import deque
from contextlib import closing
from typing import Any

from hotplate.cloud.collection import Remote
from hotplate.model.classes import dataclass
from hotplate.model.errors import OperationError
from hotplate.model.values import Json
from . import GLANCE
from .formats import packing_of
from .source import PIECE, Location, Stream

NOTE = "hotplate_checksum"
ORIGINAL = "hotplate_original"
_ALGORITHMS = {32: "md5", 64: "sha256", 128: "sha512"}


@dataclass(frozen=True)
class Original:
    """The file that we unpacked or converted to make an image."""

    size: int
    sha512: str

    @classmethod
    def of(cls, image: Json) -> "Original | None":
        noted = _noted(image, ORIGINAL)
        return cls(int(noted[0]), noted[1]) if noted and noted[0].isdecimal() else None

    def note(self, image: Json) -> Json:
        return {ORIGINAL: f"{self.size}:{self.sha512}:{_fingerprint(image)}"}


@dataclass(frozen=True)
class Checksum:
    algorithm: str
    digest: str

    @classmethod
    def parse(cls, text: str) -> "Checksum":
        match = re.fullmatch(r"(?:(\w+)[:=])?([0-9a-f]+)", text.strip().lower())
        algorithm = _ALGORITHMS.get(len(match[2])) if match else None
        if not (match and algorithm) or match[1] not in (None, algorithm):
            raise ValueError(
                "must be an MD5, SHA-256 or SHA-512 sum: 32, 64 or 128 hexadecimal digits, or the URL of a sums file"
            )
        return cls(algorithm, match[2])

    def mismatch(self, actual: str) -> str:
        return f"its {self.algorithm} checksum is {actual}, not {self.digest}"

    def note(self, image: Json) -> Json:
        """The property to set on an image that has passed, if it needs one."""
        if self._told(image) == self.digest:
            return {}
        return {NOTE: f"{self.algorithm}:{self.digest}:{_fingerprint(image)}"}

    def known_of(self, image: Json, is_altered: bool) -> str | None:
        """What to compare with `digest`, if the image tells. `is_altered` if its bytes may not be its source's."""
        if self._told(image) == self.digest:
            return self.digest
        if (noted := _noted(image, NOTE)) and noted[0] == self.algorithm:
            return noted[1]
        if original := Original.of(image):
            return original.sha512 if self.algorithm == "sha512" else None
        return None if is_altered else self._told(image)

    async def of_existing(self, live: Remote, is_altered: bool) -> str | None:
        """The same, reading the image back if that helps."""
        known = self.known_of(live.found, is_altered)
        return known if known or is_altered or Original.of(live.found) else await self._of_stored(live)

    async def of_new(self, live: Remote, location: Location | None, declared_format: str | None) -> str:
        """The same for an image that the cloud has just fetched, perhaps converting or unpacking it."""
        converted = declared_format not in (None, live.found["disk_format"])
        stored = self._told(live.found) if converted else await self._of_stored(live)
        if stored == self.digest or not (location and location.is_readable_here):
            return stored or await self._of_stored(live)

        def of_source() -> str:
            try:
                stream = Stream(location, [self.algorithm])
            except OperationError:
                if converted:
                    raise
                return str(stored)
            with closing(stream):
                if not (converted or packing_of(stream.start)):
                    return str(stored)
                deque(stream, maxlen=0)
                return stream.digests[self.algorithm]

        return await live.cloud.in_thread(of_source)

    def _told(self, image: Json) -> str | None:
        if self.algorithm == image.get("os_hash_algo"):
            return image.get("os_hash_value")
        return image.get("checksum") if self.algorithm == "md5" else None

    async def _of_stored(self, live: Remote) -> str:
        if told := self._told(live.found):
            return told
        digests = []

        def take(reply: Any) -> None:
            digests.append(hashlib.new(self.algorithm, usedforsecurity=False))
            for piece in reply.iter_content(PIECE):
                digests[-1].update(piece)

        async def download() -> str:
            live.report(f"Glance tells no {self.algorithm} checksum, so the image is read back")
            await GLANCE.on(live.cloud).request("GET", "images", live.id, "file", sink=take)
            return digests[-1].hexdigest()

        return await live.cloud.once(("digest", live.id, self.algorithm), download)


def _noted(image: Json, key: str) -> tuple[str, str] | None:
    """Snapshots inherit properties, so a note counts only for the bytes that it was made for."""
    parts = str(image.get(key)).split(":")
    return (parts[0], parts[1]) if parts[2:] == [_fingerprint(image)] else None


def _fingerprint(image: Json) -> str:
    return str(image.get("os_hash_value") or image.get("checksum"))[:16]

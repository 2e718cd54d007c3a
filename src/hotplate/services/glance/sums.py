"""A checksum that is given as the URL of a sums file, such as a distribution's SHA256SUMS."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.files import reach
from hotplate.files.fetch import fetch
from hotplate.model.errors import InputError, OperationError, closest
from .checksum import Checksum
from .source import Location, may_contact, valid_location

_GNU = re.compile(r"(?P<digest>[0-9a-fA-F]+)(?:[ \t]+\*?(?P<name>.+))?")
_BSD = re.compile(r"(?P<algorithm>[\w-]+) ?\((?P<name>.+)\) ?= ?(?P<digest>[0-9a-fA-F]+)")


def is_url(text: str) -> bool:
    return "://" in text


def valid_checksum(text: str) -> None:
    if not is_url(text):
        Checksum.parse(text)
    elif Location(text).scheme in ("http", "https"):
        valid_location(text)
    else:
        raise ValueError("the URL of a sums file must be http or https")


async def resolve(live: Remote, text: str | None, image: Location) -> Checksum | None:
    """The sum that the file at `image` must have."""
    if not text or not is_url(text):
        return Checksum.parse(text) if text else None
    sums = Location(text)
    if not may_contact(live.cloud, sums) and not reach.is_confined():  # which refuses to fetch it
        live.warn(f"the sandbox contacts only loopback, so the sum in {sums} is not checked")
        return None
    return pick(await _download(live.cloud, sums.url), image.path, str(sums))


async def _download(cloud: Cloud, url: str) -> str:
    def get() -> bytes:
        try:
            return fetch(url, keeps_login=True)
        except InputError as error:
            raise OperationError(error.problems) from None

    if url not in cloud.downloads:
        cloud.downloads[url] = await cloud.once(("sums", url), lambda: cloud.in_thread(get))
    return cloud.downloads[url].decode("utf-8-sig", errors="replace")


def pick(text: str, path: str, sums_name: str) -> Checksum:
    """The strongest sum for the file. Entries may have folders, and one that has no name is for any file."""
    entries, file = list(_entries(text)), posixpath.basename(path)
    if not entries:
        raise OperationError(
            f"{sums_name} has no MD5, SHA-256 or SHA-512 sum", hint="give the address of the sums file itself"
        )
    namesakes = [(name, checksum) for name, checksum in entries if posixpath.basename(name) == file]
    found = (
        [checksum for name, checksum in namesakes if f"/{path}".endswith(f"/{name}")]
        or [checksum for _, checksum in namesakes]
        or [checksum for name, checksum in entries if not name and len(entries) == 1]
    )
    if not found:
        hint = closest(file, (name for name, _ in entries))
        raise OperationError(f"{sums_name} has no sum for '{file}'", hint=hint)
    strongest = max(found, key=lambda checksum: len(checksum.digest))
    if any(other.algorithm == strongest.algorithm and other != strongest for other in found):
        raise OperationError(f"{sums_name} has several sums for '{file}'", hint="give the sum itself")
    return strongest


def _entries(text: str) -> Iterator[tuple[str, Checksum]]:
    """Other lines are comments, a signature, or sums of another kind."""
    for line in map(str.strip, text.splitlines()):
        if match := _BSD.fullmatch(line) or _GNU.fullmatch(line):
            algorithm = re.sub("^SHA2?-", "SHA", match.groupdict().get("algorithm", "").upper())
            with suppress(ValueError):
                checksum = Checksum.parse(f"{algorithm}:{match['digest']}".removeprefix(":"))
                yield (match["name"] or "").removeprefix("./"), checksum

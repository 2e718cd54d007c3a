"""The bytes of an image, read from a file or a URL a piece at a time. No cloud token comes near this."""

import hashlib
import os
import re
import stat
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from urllib.parse import unquote, urlsplit

from hotplate.cloud import Cloud
from hotplate.files import reach
from hotplate.files.fetch import opened
from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, OperationError
from .formats import HEAD, refuse_misfit

PIECE = 2**20
SILENCE_SECONDS = 120
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")


@dataclass(frozen=True)
class Location:
    text: str

    @property
    def scheme(self) -> str:
        match = _SCHEME.match(self.text.strip())
        return match[1].lower() if match else "file"

    @property
    def is_local(self) -> bool:
        return self.scheme == "file"

    @property
    def is_readable_here(self) -> bool:
        return self.scheme in ("file", "http", "https")

    @property
    def url(self) -> str:
        return self.text.strip()

    @property
    def is_for_the_cloud(self) -> bool:
        """Whether Glance may fetch it. It would keep a password in its task, for all of the project to read."""
        return not self.is_local and "@" not in urlsplit(self.url).netloc

    @property
    def path(self) -> str:
        return unquote(urlsplit(self.url).path) if _SCHEME.match(self.url) else os.path.expanduser(self.url)

    def __str__(self) -> str:
        """Without the password, and without the query, which may hold a signature."""
        if self.is_local:
            return os.path.normpath(self.path)
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def may_contact(cloud: Cloud, location: Location) -> bool:
    """A stand-in cloud fetches from loopback alone, and so must we on its behalf."""
    if reach.is_confined() and not reach.may_fetch(location.url):
        return False
    if location.is_local or not cloud.route.transport:
        return location.is_readable_here
    return location.is_readable_here and urlsplit(location.url).hostname in ("127.0.0.1", "localhost")


def refuse_local_files() -> None:
    reach.refuse_if_confined("read a file of the server", hint="give a URL that Glance can fetch")


def valid_location(text: str) -> None:
    location = Location(text)
    if not location.url or "\0" in text:
        raise ValueError("must be a URL or the path of a file")
    if not _SCHEME.match(location.url):
        return
    try:
        parts = urlsplit(location.url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        # The library's own message would quote the text, password and all.
        raise ValueError("is not a valid URL; in a password, write / as %2F and # as %23") from None
    if location.is_local and host not in (None, "localhost"):
        raise ValueError("a file URL has three slashes, as in file:///srv/images/disk.qcow2")
    if not location.is_local and not host:
        raise ValueError("is a URL without a host")


def as_written(text: str) -> str:
    """Without what may change while the image stays the same: a login, or the folder before `/./`."""
    if Location(text).is_local:
        return text and os.path.normpath(text.partition("/./")[2] or text)
    return re.sub(r"://[^/?#]*@", "://", text.strip(), count=1)


def start_of(pieces: Iterator[bytes]) -> bytes:
    """Enough of them to tell the format by."""
    start = b""
    while len(start) < HEAD and (piece := next(pieces, b"")):
        start += piece
    return start


class Stream:
    """Iterate once. It counts and hashes what passes, and raises rather than end early."""

    def __init__(self, location: Location, algorithms: Iterable[str] = ()) -> None:
        self.location = location
        self.len: int | None = None
        self.count = 0
        self._stopped = False
        self._hang_up: Callable[[], None] = lambda: None
        self._hashes = {name: hashlib.new(name, usedforsecurity=False) for name in algorithms}
        self._pieces = self._from_file() if location.is_local else self._from_web()
        self.start = start_of(self._pieces)
        if not self.start:
            raise OperationError(f"{location} is empty")

    def __iter__(self) -> Iterator[bytes]:
        with closing(self._pieces):
            piece = self.start
            while piece and not self._stopped:
                if self.len is not None and self.count + len(piece) > self.len:
                    raise OperationError(f"{self.location} grew while it was being read")
                self.count += len(piece)
                for digest in self._hashes.values():
                    digest.update(piece)
                yield piece
                piece = next(self._pieces, b"")
        if self._stopped:  # or a stream of unknown length would seem to be complete
            raise OperationError("the transfer was stopped")
        if self.len is not None and self.count < self.len:
            raise OperationError(f"{self.location} ended after {self.count} of its {self.len} bytes")

    def close(self) -> None:
        """From any thread. One that is waiting for a silent server is woken."""
        self._stopped = True
        try:
            self._pieces.close()
        except ValueError:
            with suppress(OSError, RuntimeError, ValueError):
                self._hang_up()

    @property
    def digests(self) -> dict[str, str]:
        return {name: digest.hexdigest() for name, digest in self._hashes.items()}

    def _from_file(self) -> Generator[bytes, None, None]:
        refuse_local_files()
        try:
            facts = os.stat(self.location.path)
            if not stat.S_ISREG(facts.st_mode):
                raise OperationError(f"{self.location} is not a regular file")
            self.len = facts.st_size
            with open(self.location.path, "rb") as file:
                yield from iter(lambda: file.read(PIECE), b"")
        except OSError as error:
            raise OperationError(f"cannot read {self.location}: {error.strerror}") from None

    def _from_web(self) -> Generator[bytes, None, None]:
        import urllib3

        try:
            with opened(self.location.url, SILENCE_SECONDS, keeps_login=True) as reply:
                if reply.status_code != 200:
                    raise OperationError(f"{self.location} answered {reply.status_code} {reply.reason}")
                length = reply.headers.get("Content-Length", "")
                self.len = int(length) if length.isdecimal() else None
                self._hang_up = reply.raw.shutdown
                yield from reply.raw.stream(PIECE, decode_content=False)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise OperationError(f"cannot read {self.location}: {_cause(error)}") from None


def _cause(error: BaseException) -> str:
    """The innermost reason, since the outer ones quote the whole URL."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, TimeoutError):
        return f"it was silent for {SILENCE_SECONDS} s"
    name = type(error).__name__
    return getattr(error, "strerror", None) or ("the reply was cut short" if "Incomplete" in name else name)


def inspect(location: Location, disk_format: str | None) -> None:
    """Raise InputError unless its first bytes can be read, and fit the format as the cloud would fetch them."""
    try:
        with closing(Stream(location)) as stream:
            refuse_misfit(stream.start, disk_format, str(location), is_fetched=True)
    except OperationError as error:
        raise InputError(error.problems) from None

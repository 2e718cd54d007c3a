"""A file or a folder from here, into a running container. From within, no link can lead to the host's files."""

import hashlib
import os
import posixpath
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from hotplate.hosts.local import in_thread
from hotplate.model.errors import HotplateError, InputError
from .host import LxcHost
from .listing import ContainerInfo
from .shell import words

# It is staged on the destination's file system, so that each file appears whole, by a rename.
_STAGE = """fail() { printf '%s\\n' "$*${placed:+; the copy is partial: some files were copied, and the rest were not}" >&2; exit 1; }
[ -n "$is_folder" ] || [ ! -d "$to" ] || to=$to/$name
if [ -d "$to" ]; then stage=$to/$stage; else stage=${to%/*}/$stage; fi
"""
_FIRST = '(umask 022; mkdir -p "${stage%/*}/") && mkdir -m 700 "$stage" || exit'
_PLACE = """place() {
  if [ -d "$1" ] && [ ! -h "$1" ] && [ -d "$2" ]; then
    for f in "$1"/* "$1"/.[!.]* "$1"/..?*; do
      if [ -e "$f" ] || [ -h "$f" ]; then place "$f" "$2/${f##*/}"; fi
    done
    return
  fi
  if [ -h "$2" ]; then
    if [ -d "$1" ] || [ -d "$2" ]; then why=$(rm "$2" 2>&1) || fail "$why"; fi
  elif [ -e "$2" ] && [ -d "$1" ] && [ ! -h "$1" ]; then fail "$2 is in the way, and is not a folder"
  elif [ -e "$2" ] && [ ! -f "$2" ]; then fail "$2 is in the way, and is not a file"
  fi
  if [ -f "$1" ] && [ ! -h "$1" ] && [ -f "$2" ]; then
    chown "$(stat -Lc %u:%g "$2")" "$1" && chmod "$(stat -Lc %a "$2")" "$1" || fail "$2 would lose its owner or mode"
  fi
  why=$(mv -f "$1" "$2" 2>&1) || case $why in
    *[Rr]"esource busy") fail "$2 is a mount point, so change the file that is mounted there instead" ;;
    *) fail "$why" ;;
  esac
  placed=yes
}
"""


@contextmanager
def _reading(source: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read '{error.filename or source}': {error.strerror}") from None


def _entries(path: Path, name: str = "item") -> Iterator[tuple[Path, str, os.stat_result]]:
    """Each with its name in an archive. Only at the top is a link followed."""
    status = path.lstat() if "/" in name else path.stat()
    if stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
        raise InputError(f"'{path}' is not a file, a folder or a symbolic link")
    yield path, name, status
    for child in sorted(path.iterdir()) if stat.S_ISDIR(status.st_mode) else ():
        yield from _entries(child, f"{name}/{child.name}")


def means_contents(source: str) -> bool:
    """As to `cp`, a folder that is written as `.` or `..` has no name of its own."""
    return posixpath.basename(source.rstrip("/")) in (".", "..")


def target(source: str, destination: str) -> str:
    """The copy's path, unless it is a file and a folder is there."""
    is_inside = destination.endswith("/") and not means_contents(source)
    name = os.path.basename(os.path.abspath(source))
    return posixpath.normpath("/" + (destination + name * is_inside).lstrip("/"))


def modes(source: Path) -> dict[str, int]:
    """With their types, by what their paths add to the source's. Links have none."""
    with _reading(source):
        found = {name.removeprefix("item"): status.st_mode for _, name, status in _entries(source)}
    return {name: stat.S_IFMT(mode) | mode & 0o777 for name, mode in found.items() if not stat.S_ISLNK(mode)}


def size(source: Path) -> int:
    with _reading(source):
        return sum(status.st_size for _, _, status in _entries(source) if stat.S_ISREG(status.st_mode))


def fingerprint(source: Path) -> str:
    """Of its names, modes, links and contents."""
    digest = hashlib.sha256()
    with _reading(source):
        for path, name, status in _entries(source):
            link = os.readlink(path) if stat.S_ISLNK(status.st_mode) else ""
            digest.update(os.fsencode(f"\0{name}\0{status.st_mode & ~0o7000}\0{link}\0"))
            if stat.S_ISREG(status.st_mode):
                with path.open("rb") as file:
                    while block := file.read(2**20):
                        digest.update(block)
    return digest.hexdigest()


def _archive(source: Path) -> IO[bytes]:
    """All in it is root's."""
    import tarfile
    import tempfile

    spool = tempfile.TemporaryFile()  # noqa: SIM115  the caller closes it
    with tarfile.open(fileobj=spool, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path, name, status in _entries(source):
            member = tarfile.TarInfo(name)
            member.mode, member.mtime = status.st_mode & 0o777, int(status.st_mtime)
            if stat.S_ISREG(status.st_mode):
                member.size = status.st_size
                with path.open("rb") as file:
                    archive.addfile(member, file)
                continue
            member.type = tarfile.DIRTYPE if stat.S_ISDIR(status.st_mode) else tarfile.SYMTYPE
            member.linkname = os.readlink(path) if member.issym() else ""
            archive.addfile(member)
    spool.seek(0)
    return spool


def _staging(source: Path, to: str) -> list[str]:
    name, is_folder = os.path.basename(os.path.abspath(source)), "yes" * source.is_dir()
    return [
        f"to={words(to)} name={words(name)} is_folder={is_folder} stage=.hotplate-{os.urandom(8).hex()}",
        _STAGE,
    ]


async def set_modes(
    host: LxcHost, info: ContainerInfo, source: Path, to: str, new: Mapping[str, int]
) -> None:
    """In a copy that `send` has made. `new` is a part of its `modes`."""
    lines = (f'chmod {mode & 0o777:o} "$to"{words(name)} || exit' for name, mode in new.items())
    await host.inside(info, [*_staging(source, to), *lines], f"set the modes in {to}", host.timeouts.exec)


async def send(host: LxcHost, info: ContainerInfo, source: Path, to: str) -> None:
    """`to` comes from `target`."""
    is_folder, what, staging = source.is_dir(), f"copy {source} to {to}", _staging(source, to)

    async def run(script: list[str], data: bytes = b"") -> None:
        await host.pipe(info, [*staging, *script], what, data)

    with _reading(source):
        unpack = 'tar -xpf "$stage/data" -C "$stage"'
        if not is_folder:
            unpack = (
                f'mv "$stage/data" "$stage/item" && chmod {source.stat().st_mode & 0o777:o} "$stage/item"'
            )
        with await in_thread(lambda: _archive(source)) if is_folder else source.open("rb") as file:
            limit, sent, script = host.connection.largest_transfer, 0, [_FIRST]
            try:
                while len(data := file.read(limit)) == limit:
                    await run([*script, 'cat >>"$stage/data"'], data)
                    sent, script = sent + limit, []
                script += [
                    'cat >>"$stage/data" || exit',
                    f'[ "$(stat -c %s "$stage/data")" = {sent + len(data)} ] || fail "it did not arrive whole"',
                    f'{_PLACE}{unpack} && place "$stage/item" "$to" && rm -rf "$stage"',
                ]
                await run(script, data)
            except (HotplateError, OSError):
                with suppress(HotplateError):
                    await run(['rm -rf "$stage"'])
                raise

"""A file or a folder from a running container, to here. Nothing that the container says is trusted."""

import os
import posixpath
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hotplate.hosts.local import in_thread
from hotplate.model.errors import HotplateError, InputError, OperationError, Refused
from .host import LxcHost
from .listing import ContainerInfo
from .shell import words
from .upload import means_contents

_LOOK = """if [ -d "$from" ]; then echo folder; elif [ -f "$from" ]; then echo file $(stat -Lc '%a %i' "$from")
elif [ -e "$from" ]; then echo "it is not a file or a folder" >&2; exit 1
else echo "there is no such file" >&2; exit 1; fi"""
_MODE = 0o755  # nothing that comes out is set-user-ID, or for others to write


@dataclass(frozen=True)
class Pulled:
    destination: Path
    notices: tuple[str, ...] = ()


async def fetch(host: LxcHost, info: ContainerInfo, source: str, destination: str, *, test: bool) -> Pulled:
    what = f"copy {source} from {info.name}"
    said = await host.pipe(info, [f"from={words(source)}", _LOOK], what)
    if not (found := re.fullmatch(rb"folder\n|file ([0-7]+) ([0-9]+)\n", said)):
        raise OperationError(f"cannot {what}: it has no `stat` that tells what that is")
    try:
        target = _target(source, destination, is_folder=not found[1])
        if test:
            return Pulled(target)
        notices: tuple[str, ...] = ()
        with tempfile.TemporaryDirectory(prefix=".hotplate-", dir=target.parent) as stage:
            data, copy = Path(stage, "data"), Path(stage, "copy")
            if found[1]:
                same = f'[ "$(stat -Lc %i "$from")" = {int(found[2])} ] || {{ echo "it was replaced" >&2; exit 1; }}'
                await _receive(host, info, [f"from={words(source)}", same], copy, what)
                copy.chmod(target.stat().st_mode & 0o777 if target.exists() else int(found[1], 8) & _MODE)
            else:
                await _receive_archive(host, info, source, data, what)
                notices = await in_thread(lambda: tuple(unpack(data, copy)))
            copy.replace(target)
    except OSError as error:
        raise OperationError(f"cannot write '{destination}': {error.strerror}") from None
    return Pulled(target, notices)


def _target(source: str, destination: str, *, is_folder: bool) -> Path:
    target = Path(destination)
    is_inside = os.path.basename(destination) in ("", ".", "..") or (target.is_dir() and not is_folder)
    if is_inside and not means_contents(source):
        target /= posixpath.basename(posixpath.normpath(source)) or "rootfs"
    if not target.parent.is_dir():
        raise InputError(f"there is no folder '{target.parent}'")
    if os.path.lexists(target) and (is_folder or not target.is_file()):
        raise Refused(f"'{target}' is in the way", hint="remove it, or give another destination")
    return target


async def _receive(host: LxcHost, info: ContainerInfo, prelude: list[str], into: Path, what: str) -> None:
    """`prelude` sets $from."""
    limit = host.connection.largest_transfer
    with into.open("xb") as file:
        while True:
            seek = f"dd bs={limit} skip={file.tell() // limit} count=0 2>/dev/null"
            data = await host.pipe(info, [*prelude, f'{{ {seek} && head -c {limit}; }} <"$from"'], what)
            file.write(data)
            if len(data) != limit:
                return


async def _receive_archive(host: LxcHost, info: ContainerInfo, source: str, into: Path, what: str) -> None:
    archive = f"from=/tmp/.hotplate-{os.urandom(8).hex()}"
    try:
        await host.pipe(info, [archive, f'umask 077; tar -cf "$from" -C {words(source)} .'], what)
        await _receive(host, info, [archive], into, what)
    finally:
        with suppress(HotplateError):
            await host.pipe(info, [archive, 'rm -f "$from"'], what)


def unpack(archive: Path, root: Path) -> Iterator[str]:
    """Gives a notice for each entry that is left out. It writes only in folders that it has made itself."""
    root.mkdir()
    folders, files = {".": 0o700}, set[str]()
    try:
        with tarfile.open(archive, "r:") as members:
            for member in members:
                name = posixpath.normpath(member.name)
                if (posixpath.dirname(name) or ".") not in folders or name == "..":
                    raise tarfile.TarError(f"'{member.name}' is outside the folder")
                path = root / name
                if member.isdir():
                    path.mkdir(exist_ok=name == ".")
                    folders[name] = member.mode
                elif member.issym():
                    path.symlink_to(member.linkname)
                elif member.islnk() and posixpath.normpath(member.linkname) in files:
                    os.link(root / posixpath.normpath(member.linkname), path)
                elif member.isfile() and (content := members.extractfile(member)):
                    with path.open("xb") as file:
                        shutil.copyfileobj(content, file)
                    path.chmod(member.mode & _MODE)
                    files.add(name)
                else:
                    yield f"{name} is left out: it is not a file, a folder or a link"
    except tarfile.TarError as error:
        raise OperationError(f"the container's tar gave an archive that cannot be used: {error}") from None
    for name, mode in folders.items():
        (root / name).chmod(mode & _MODE | 0o700)

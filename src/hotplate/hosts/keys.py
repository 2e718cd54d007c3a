"""The minion keys that a master holds, kept as salt-cloud keeps them: one file each."""

import hashlib
import os
from pathlib import Path

from hotplate.files.folders import write_private
from hotplate.model.errors import OperationError, Refused

ACCEPTED = "minions"
NOT_ACCEPTED = ("minions_pre", "minions_denied")


def fingerprint(public_key: str) -> str:
    """The same for every way of wrapping the lines."""
    return hashlib.sha256("".join(public_key.split()).encode(errors="replace")).hexdigest()


class Keys:
    def __init__(self, folder: Path, store: str) -> None:
        if store != "localfs_key":
            raise Refused(f"the Salt master keeps its keys in {store}, and only localfs_key is supported")
        if not os.access(folder / ACCEPTED, os.W_OK | os.X_OK):
            raise Refused(
                f"cannot write to the Salt master's keys in {folder / ACCEPTED}",
                hint="run this on the master, as root or as the master's user",
            )
        self._folder = folder

    def accepted(self, minion: str) -> str | None:
        try:
            return (self._folder / ACCEPTED / minion).read_text(errors="replace")
        except FileNotFoundError:
            return None
        except OSError as error:
            raise OperationError(f"cannot read the key of '{minion}': {error.strerror}") from None

    def is_rejected(self, minion: str) -> bool:
        return (self._folder / "minions_rejected" / minion).exists()

    def accept(self, minion: str, public_key: str) -> None:
        path = self._folder / ACCEPTED / minion
        try:
            for state in NOT_ACCEPTED:
                (self._folder / state / minion).unlink(missing_ok=True)
            write_private(path, public_key)
            path.chmod(0o644)
            if os.geteuid() == 0:  # the master may run as another user
                owner = path.parent.stat()
                os.chown(path, owner.st_uid, owner.st_gid)
        except OSError as error:
            raise OperationError(f"cannot accept the key of '{minion}': {error.strerror}") from None

    def remove(self, minion: str, key_fingerprint: str) -> None:
        """Only that very key: another machine may have the id by now."""
        try:
            for state in (ACCEPTED, *NOT_ACCEPTED):
                path = self._folder / state / minion
                if path.exists() and fingerprint(path.read_text(errors="replace")) == key_fingerprint:
                    path.unlink()
        except OSError as error:
            raise OperationError(f"cannot remove the key of '{minion}': {error.strerror}") from None

"""Moving a stack's state from one store to another, through a file. The cloud is not touched."""

import os
from dataclasses import astuple
from functools import partial

from hotplate.model.errors import InputError, OperationError, Place, Problem, Refused
from hotplate.model.records import Event, StackKey, format_of
from hotplate.store import Stored
from . import secrecy
from .forget import dropping
from .handle import Handle, in_session
from .private_file import FileFormat
from .session import Session

FILE = FileFormat(
    "hotplate_state", 2, "an export of a stack's state", "hotplate state export", is_precious=True
)


def export_state(stack: Handle, path: str, *, remove: bool = False) -> int:
    """Gives the number of records. It takes the lock, since a copy from the middle of a run is soon stale."""

    async def work(session: Session) -> int:
        assert session.writer
        if not session.records:
            await session.require_known()
        if remove and os.path.exists(path) and not os.path.isfile(path):
            raise InputError("--remove needs a regular file, which will be the only copy", place=Place(path))
        content = {
            "stack_record": session.stack.to_json(),
            "records": [record.to_json() for record in session.records],
            "events": [event.to_json() for event in await session.store.events(session.key)],
        }
        has_secrets = partial(secrecy.is_held, session.stack, session.records)
        version = format_of([session.stack.to_json(), *(record.to_json() for record in session.records)])
        FILE.write(path, {"stack": astuple(session.key)}, content, has_secrets, version)
        if remove:
            _sync(path)
            await session.writer.erase()
        return len(session.records)

    return in_session(stack, work, write=True)


def read_export(path: str) -> tuple[StackKey, Stored, list[Event]]:
    with FILE.reading(path) as document:
        key = StackKey(*document["stack"])
        stored = Stored.from_json(document["stack_record"], document["records"])
        if stored.stack.name != key.name:
            raise ValueError
        return key, stored, [Event(**event) for event in document["events"]]


def import_state(stack: Handle, path: str, *, overwrite: bool = False, allow_data_loss: bool = False) -> int:
    key, stored, events = read_export(path)

    async def work(session: Session) -> int:
        assert session.writer
        if key != session.key:
            raise InputError(
                f"this is the state of stack '{key.name}' of project {key.project} in region '{key.region}'",
                place=Place(path),
                hint="import it under that name, logged in to that project: its objects are marked with both",
            )
        if (session.is_known or session.records) and not overwrite:
            raise Refused(
                f"{session.store.backend.where} already has a stack '{key.name}'",
                hint="to put this copy in its place, add --overwrite",
            )
        kept = {record.token for record in stored.records}
        dropped = [dropping(session, record) for record in session.records if record.token not in kept]
        if (losses := [change for change in dropped if change.loses]) and not allow_data_loss:
            raise Refused(
                Problem(
                    f"this copy lacks {change.loses}, which would be lost; nothing was changed",
                    address=change.address,
                    hint="to agree, add --allow-data-loss",
                )
                for change in losses
            )
        await session.writer.replace(stored, events)
        return len(stored.records)

    return in_session(
        stack, work, write=True, brings_secrets=lambda: secrecy.is_held(stored.stack, stored.records)
    )


def _sync(path: str) -> None:
    """The file and its name reach the disk before the only other copy goes."""
    try:
        for name in (path, os.path.dirname(os.path.realpath(path))):
            descriptor = os.open(name, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
    except OSError as error:
        raise OperationError(f"cannot write to {path}: {error.strerror}") from None

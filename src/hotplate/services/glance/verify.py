"""Judging a new image that has its data. One that fails is removed."""

from collections import deque
from contextlib import closing

from hotplate.cloud.collection import Remote
from hotplate.model.errors import OperationError
from hotplate.model.values import Json
from .checksum import Checksum
from .payload import Payload, Source
from .source import may_contact
from .transfer import check_fetched, discard


async def verify(
    live: Remote, source: Source, declared_format: str, checksum: Checksum | None, sent: Payload | None
) -> Json:
    """Gives the notes to put on it. `sent` is its bytes, if they passed through here."""
    location = source.location if source.location.text else None
    if location and not sent:
        await check_fetched(live, location)
    wrong = None
    if sent and not sent.is_stored_in(live.found):
        wrong = f"it does not have the bytes of {location}"
    elif checksum and sent:
        wrong = sent.mismatch(checksum)
    elif checksum:
        readable = location if location and may_contact(live.cloud, location) else None
        actual = await checksum.of_new(live, readable, declared_format)
        wrong = None if actual == checksum.digest else checksum.mismatch(actual)
    if wrong:
        await discard(live)
        raise OperationError(f"the new image was removed, since {wrong}")
    notes = checksum.note(live.found) if checksum else {}
    return notes | (sent.original.note(live.found) if sent and sent.is_altered else {})


async def send_nowhere(live: Remote, source: Source, checksum: Checksum | None) -> Payload | None:
    """For a stream whose run was cut short: what we unpacked or converted can be judged only by doing so again."""

    def read() -> Payload | None:
        try:
            payload.open()
        except OperationError:
            if source.looks_altered:
                raise
        if not payload.is_altered:
            return None
        payload.convert()
        deque(payload, maxlen=0)
        return payload

    with closing(Payload(source, checksum)) as payload:
        return await live.cloud.in_thread(read)

"""State in S3, or in whatever serves its API. The lock rests on conditional writes."""

import os
import re
from urllib.parse import unquote

from hotplate.model.errors import InputError, Refused
from hotplate.model.tasks import gather
from .lease import NAME, Lease, Moment, living_holder
from .log import ObjectStore
from .s3_objects import SETTINGS_HINT, Bucket, S3Error, S3Folder

PACE = 0.1
NO_SUCH_TAG = "0" * 32


def _public(bucket: Bucket) -> Refused:
    hint = "name a private bucket, or a new one"
    return Refused(f"bucket '{bucket.name}' is public, and state holds secrets", hint=hint)


class S3(ObjectStore[S3Folder]):
    def __init__(self, address: str) -> None:
        super().__init__(PACE)
        name, *prefix = [unquote(part) for part in address.rstrip("/").split("/")]
        if (
            not re.fullmatch(r"[\w.-]{3,255}", name, re.ASCII)
            or {"", ".", ".."} & {*prefix}
            or set(address) & set("@?#")
        ):
            raise InputError(
                "the state's URL is not of the form s3://BUCKET or s3://BUCKET/FOLDER", hint=SETTINGS_HINT
            )
        self.where = f"the state at s3://{address}"
        self._top = S3Folder(Bucket(name, self.where), tuple(prefix))

    async def close(self) -> None:
        self._top.bucket.close()

    async def check_privacy(self, project: str, region: str) -> None:
        folder = await self._folder(project, region)
        for stack in (await folder.names())[:1]:
            log = folder / stack / "log"
            if entries := await log.names():
                if await log.is_public(entries[-1]):
                    raise _public(folder.bucket)
                return
        if await (folder / os.urandom(8).hex()).admits_strangers(NAME):
            raise _public(folder.bucket)

    async def _root(self) -> S3Folder:
        return self._top

    async def _lease(self, stack: S3Folder, holder: str) -> Lease:
        return S3Lease(stack, holder)


class S3Lease(Lease):
    """Each write names the content that it replaces, so of any crowd one wins."""

    _folder: S3Folder

    async def take(self) -> str | None:
        folder = self._folder
        found = await folder.find(NAME)
        if found and found.age <= self.seconds and (rival := living_holder(found.data)) is not None:
            return rival
        self._renewed = Moment()
        try:
            won = await folder.swap(NAME, self._claim, found.etag if found else None)
            if not won and not self._is_ours(claim := await folder.get(NAME)):  # a reply may have been lost
                return living_holder(claim) or ""
            await self._check_server()
        except S3Error as error:
            raise self._unconditional() if error.code == "NotImplemented" else error from None
        return None

    async def _check_server(self) -> None:
        """Where a write that should fail does not, every contender believes that it has won."""
        folder = self._folder
        *overwritten, is_public = await gather(
            folder.swap(NAME, self._claim, None),
            folder.swap(NAME, self._claim, NO_SUCH_TAG),
            folder.is_public(NAME),
        )
        if any(overwritten):
            raise self._unconditional()
        if is_public:
            raise _public(folder.bucket)

    def _unconditional(self) -> Refused:
        return Refused(
            f"{self._folder.bucket.where} cannot be locked: its server does not honour If-None-Match and If-Match",
            hint="upgrade the server, or keep the state in Swift, PostgreSQL or a file: `hotplate state export` moves it",
        )

    async def _extend(self) -> None:
        found = await self._folder.find(NAME)
        # New content gives a new tag, so that a rival who saw the old one expire cannot replace this.
        fresh = self._claim + f"\n{os.urandom(8).hex()}".encode()
        if not (found and self._is_ours(found.data) and await self._folder.swap(NAME, fresh, found.etag)):
            await self.confirm()
            raise S3Error("the lease was not renewed")

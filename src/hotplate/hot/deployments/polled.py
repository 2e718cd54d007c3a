"""A run through Swift: it is put in the document that the agent polls, and has an object of its own for the reply."""

import asyncio
from collections.abc import Awaitable, Callable

from hotplate.cloud import Cloud
from hotplate.model.values import Json
from hotplate.services.swift import mailbox
from hotplate.services.swift.mailbox import Mailbox

PACES_PER_ROUND = 4  # a second, on a real cloud
ROUNDS_PER_LOOK = 30  # at the servers, which may have stopped meanwhile


class _Rounds:
    """Everyone who waits shares each listing of a container."""

    def __init__(self, cloud: Cloud, container: str) -> None:
        self._cloud, self._container = cloud, container
        self._next: asyncio.Task[dict[str, int]] | None = None
        self.count = 0

    async def next(self) -> dict[str, int]:
        if not self._next or self._next.done():
            self._next = asyncio.create_task(self._list())
            self._next.add_done_callback(lambda task: task.cancelled() or task.exception())
        return await asyncio.shield(self._next)

    async def _list(self) -> dict[str, int]:
        await asyncio.sleep(PACES_PER_ROUND * self._cloud.route.pace)
        self.count += 1
        return await mailbox.listing(self._cloud, self._container, mailbox.REPLIES)


class PolledRun:
    def __init__(self, cloud: Cloud, place: Json, run_id: str) -> None:
        self._cloud, self._box, self._container = cloud, Mailbox(cloud, place), place["replies"]
        self._name = self._box.reply_name(run_id)

    async def reply(self) -> bytes | None:
        """Empty until the guest has answered, and None before the run has begun."""
        return await mailbox.read(self._cloud, self._container, self._name)

    async def open(self, is_new: bool) -> str:
        """Gives the URL for the reply."""
        url = await mailbox.sign(self._cloud, self._container, self._name, "PUT")
        if is_new or await self.reply() is None:
            await mailbox.write(self._cloud, self._container, self._name, b"")
        return url

    async def wait(self, check_server: Callable[[], Awaitable[None]]) -> bytes:
        async def fresh() -> _Rounds:
            return _Rounds(self._cloud, self._container)

        rounds = await self._cloud.once(("rounds", self._container), fresh)
        while True:
            if (await rounds.next()).get(self._name) and (body := await self.reply()):
                return body
            if rounds.count % ROUNDS_PER_LOOK == 0:
                await check_server()

    async def answer(self, body: bytes) -> None:
        await mailbox.write(self._cloud, self._container, self._name, body)

    async def close(self) -> None:
        """A reply may hold secrets, and a listing should hold only what is waited for."""
        await mailbox.discard(self._cloud, self._container, [self._name])


async def put_entry(
    cloud: Cloud, place: Json, entry: Json | None, is_mine: Callable[[Json], bool], base: Json
) -> None:
    """In place of the deployment's earlier one. `base` is what a document that has been lost starts from."""
    dropped: list[Json] = []

    def change(document: Json) -> None:
        for key, value in base.items() if entry else ():
            document.setdefault(key, value)
        kept = [each for each in document["deployments"] if not is_mine(each)]
        dropped.extend(filter(is_mine, document["deployments"]))
        document["deployments"] = [*kept, entry] if entry else kept

    await Mailbox(cloud, place).edit(change)
    for each in dropped:
        urls = [item.get("value") for item in each.get("inputs", ()) if item["name"] == "deploy_signal_id"]
        if "hotplate" not in each and urls and (found := mailbox.object_at(cloud, urls[0])):
            await mailbox.discard(cloud, found[0], found[1:], is_ours=True)  # Heat made it for this alone

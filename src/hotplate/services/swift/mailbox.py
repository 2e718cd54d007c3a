"""Where a guest's agent finds its software deployments, and leaves its replies.

A stack has one container, so that one listing tells of every reply. Whoever holds one of its URLs has
an object in it, so it is deleted only when nobody needs its key any more.
"""

import asyncio
import json
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import field
from urllib.parse import unquote, urlsplit

from hotplate.cloud import ApiError, Cloud, Conflict, NotFound
from hotplate.cloud.features import offered
from hotplate.model.classes import dataclass
from hotplate.model.markers import Marker
from hotplate.model.values import Json
from . import SWIFT, temp_urls
from .headers import head

REPLIES = "replies/"
OURS = "x-container-meta-hotplate-deployments"  # on a container that goes with its last object
NEWEST = {"X-Newest": "true"}
PAGE = 1000  # the most that every gateway gives
TIDY_ROUNDS = 4

Edit = Callable[[Json], None]


@dataclass
class _Container:
    """What this run knows of one."""

    signing: temp_urls.Signing | None = None
    written: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


async def _state(cloud: Cloud, container: str) -> _Container:
    async def fresh() -> _Container:
        return _Container()

    return await cloud.once(("mailboxes in", container), fresh)


async def is_usable(cloud: Cloud) -> bool:
    """Many clouds list Swift, and keep it for those with a certain role."""

    async def ask() -> bool:
        try:
            return await head(cloud) is not None or not await offered(SWIFT).lack(cloud)
        except ApiError as error:
            if error.status not in (401, 403):
                raise
            return False

    return await SWIFT.on(cloud).is_offered() and await cloud.once("Swift lets us in", ask)


async def listing(cloud: Cloud, container: str, prefix: str = "") -> dict[str, int]:
    """The size of each object."""
    sizes: dict[str, int] = {}
    with suppress(NotFound):
        while True:
            query = {"format": "json", "prefix": prefix or None, "marker": next(reversed(sizes), None)}
            page = (await SWIFT.on(cloud).request("GET", "", container, query=query)).json() or []
            sizes.update((entry["name"], entry["bytes"]) for entry in page)
            if len(page) < PAGE:
                break
    return sizes


async def read(cloud: Cloud, container: str, name: str) -> bytes | None:
    try:
        return (await SWIFT.on(cloud).request("GET", "", container, *name.split("/"), headers=NEWEST)).content
    except NotFound:
        return None


async def write(cloud: Cloud, container: str, name: str, data: bytes) -> None:
    headers = {"Content-Type": "application/json"}
    await SWIFT.on(cloud).request("PUT", "", container, *name.split("/"), data=data, headers=headers)


async def sign(cloud: Cloud, container: str, name: str, method: temp_urls.Method) -> str:
    """Makes the container if need be. The caller then writes the object."""
    state = await _state(cloud, container)
    async with state.lock:
        state.written.add(name)
        if not state.signing:
            headers = {} if await head(cloud, container) else {OURS: "yes"}
            hint = "have the deployments pushed over SSH: see `ssh` under `hotplate:` in an environment"
            state.signing = await temp_urls.arrange(
                cloud, container, secrets.token_hex(32), headers, hint=hint
            )
        return temp_urls.sign(cloud, state.signing, method, name)


async def discard(cloud: Cloud, container: str, names: Sequence[str], *, is_ours: bool = False) -> None:
    """Delete objects, and then the container if it is empty and was made for them."""
    swift, state = SWIFT.on(cloud), await _state(cloud, container)
    await asyncio.gather(*(swift.delete("", container, *name.split("/")) for name in names))
    state.removed.update(names)
    state.written.difference_update(names)

    async def tidy() -> None:
        async with state.lock:
            if state.written or not (is_ours or OURS in (await head(cloud, container) or ())):
                return
            for attempt in range(1, TIDY_ROUNDS + 1):
                left = await listing(cloud, container)
                probes = {name for name in left if name.startswith(temp_urls.PROBE)}  # of a killed run
                if left.keys() - state.removed - probes:
                    return
                await asyncio.gather(*(swift.delete("", container, name) for name in probes))
                with suppress(Conflict):  # listings lag in a cluster
                    await swift.delete("", container)
                    state.signing = None
                    return
                await asyncio.sleep(cloud.route.pace * attempt)

    await cloud.together(("tidy", container), tidy)


def object_at(cloud: Cloud, url: object) -> list[str] | None:
    """The container and the name that a URL means, if it is of this project's account."""
    if not isinstance(url, str) or not SWIFT.on(cloud).available:
        return None
    # Heat may have gone by another endpoint, so the host tells nothing.
    account = urlsplit(SWIFT.on(cloud).root).path.rpartition("/")[2]
    _, found, rest = urlsplit(url).path.partition(f"/{account}/")
    return [unquote(part) for part in rest.split("/", 1)] if found and "/" in rest else None


def usual_place(marker: Marker) -> Json:
    container = f"hotplate-deployments-{marker.stack}"
    return {
        "container": container,
        "object": f"servers/{marker.token}",
        "replies": container,
        "owner": marker.token,
    }


class Mailbox:
    """One server's. `place` has the `container` and `object` that it polls, the container for its `replies`,
    and a word for its `owner`."""

    def __init__(self, cloud: Cloud, place: Json) -> None:
        self._cloud, self.place = cloud, place
        self._document = place["container"], place["object"]

    async def read(self) -> Json | None:
        with suppress(ValueError):
            document = json.loads(await read(self._cloud, *self._document) or b"")
            return document if isinstance(document, dict) else None
        return None

    async def edit(self, change: Edit) -> None:
        """Changes that come together reach the guest together, which then runs them in the order of their names."""

        async def apply(changes: list[Edit]) -> list[None]:
            async with self._cloud.lock(("mailbox", *self._document)):
                document = await self.read() or {}
                document.setdefault("deployments", [])
                before = json.dumps(document)
                for each in changes:
                    each(document)
                document["deployments"].sort(key=lambda entry: entry["name"])
                if (after := json.dumps(document)) != before:
                    await write(self._cloud, *self._document, after.encode())
            return [None] * len(changes)

        await self._cloud.batcher.join(("mailbox", *self._document), change, apply)

    def reply_name(self, run_id: str) -> str:
        return f"{REPLIES}{self.place['owner']}/{run_id}"

    async def remove(self) -> None:
        cloud, place = self._cloud, self.place
        listed = await cloud.together(
            ("replies in", place["replies"]), lambda: listing(cloud, place["replies"], REPLIES)
        )
        replies = [name for name in listed if name.startswith(self.reply_name(""))]
        if replies or place["replies"] != place["container"]:
            await discard(cloud, place["replies"], replies)
        for each in (*place.get("former", ()), place):
            await discard(cloud, each["container"], [each["object"]], is_ours=each.get("disposable", False))

"""When a server is told what its agent should poll. It can be told only in its user data."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from hotplate.cloud import signals
from hotplate.cloud.collection import Remote
from hotplate.files import reach
from hotplate.model.errors import Refused
from hotplate.model.live import Diff
from hotplate.model.values import Json
from hotplate.services.swift import SWIFT, mailbox, polling, temp_urls
from .declaration import ServerDeclaration

URL_ROOM = 250  # besides the endpoint


async def is_wanted(server: ServerDeclaration, live: Remote) -> bool:
    """In a stack with no deployments, only if it asks, or if it is made through Heat's API, where any stack may deploy to it."""
    directives = live.peers.directives
    is_pushed_to = polling.ssh_login(directives, live.address) is not None
    # The sandbox's addresses lead nowhere, so its guests always poll.
    may_poll = not is_pushed_to or live.cloud.route.caveat("agents")
    return bool(
        server.user_data_format == "SOFTWARE_CONFIG"
        and (
            polling.is_asked_for(server.raw)
            or reach.is_confined()
            or (directives.has_deployments and may_poll)
        )
        and await mailbox.is_usable(live.cloud)
    )


async def preflight(server: ServerDeclaration, live: Remote, diffs: Mapping[str, Diff] | None) -> Json:
    """Gives metadata that is as large as the guest's will be."""
    if diffs and "software_config_transport" in diffs:
        if not await mailbox.is_usable(live.cloud):
            raise Refused("software_config_transport: POLL_TEMP_URL needs Swift, which this project lacks")
        live.warn("its agent polls Swift only once you have given it the attribute os_collect_config")
    if (diffs is None or "user_data" in diffs) and await is_wanted(server, live):
        return polling.bootstrap(live, SWIFT.on(live.cloud).root + "x" * URL_ROOM)
    if diffs is None and server.user_data_format == "SOFTWARE_CONFIG" and polling.is_asked_for(server.raw):
        live.warn("this project has no Swift, so its agent has nothing to poll")
    return live.metadata


async def before_boot(server: ServerDeclaration, live: Remote) -> None:
    if polling.is_open(live) or not await is_wanted(server, live):
        return
    try:
        await polling.arrange(live, server.deployment_swift_data)
    except temp_urls.NotHonoured as error:
        await polling.remove(live)
        del live.memo[polling.PLACE]
        if live.peers.directives.has_deployments:
            raise
        live.warn(f"its agent has nothing to poll: {error.problems[0].message}")


@asynccontextmanager
async def erasing(server: ServerDeclaration, live: Remote, is_restore: bool) -> AsyncIterator[bool]:
    """Around a rebuild. Gives whether the user data must be sent again.

    The new guest must not find the old deployments: they run again one by one, in their order.
    A restored disk has what they did.
    """
    if is_restore:
        yield False
        return
    can_be_told = not server.personality  # Nova takes files or user data, and not both
    if can_be_told:
        await before_boot(server, live)
    box = mailbox.Mailbox(live.cloud, live.memo[polling.PLACE]) if polling.is_open(live) else None
    withdrawn: list[Json] = []

    def withdraw(document: Json) -> None:
        withdrawn.extend(document["deployments"])
        document["deployments"] = []

    rebuilds = live.memo.get(signals.INCARNATION, 0)
    live.memo[polling.ERASED] = live.memo.get(polling.ERASED, 0) + 1
    await live.save()
    try:
        if box:
            await box.edit(withdraw)
        has_news = can_be_told and box is not None and polling.TOLD not in live.memo
        yield has_news
        if has_news:
            live.memo[polling.TOLD] = True
    except Exception:
        if live.memo.get(signals.INCARNATION, 0) == rebuilds:  # Nova refused
            live.memo[polling.ERASED] -= 1
            await live.save()
            if box:
                await box.edit(lambda document: document["deployments"].extend(withdrawn))
        raise

"""Getting bytes into an image that has none: Glance fetches them, or we send them."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Any

from hotplate.cloud import ApiError, Cloud
from hotplate.cloud.collection import Remote
from hotplate.model.errors import InputError, OperationError, Uncertain
from hotplate.model.values import Json
from . import GLANCE
from .checksum import Checksum
from .formats import HEAD, expected_of, refuse_misfit
from .payload import Payload, Source
from .source import Location, inspect, may_contact

# Glance shows no progress for an import, so this only ends a wait for one that died.
LONGEST_SECONDS = 6 * 3600
# How long an image may sit without data before it counts as abandoned.
IDLE_SECONDS = 30
REPORT_SECONDS = 2

# Waits until the function accepts the image's body, or at most so many seconds.
Wait = Callable[[Callable[[Json], bool], float], Awaitable[None]]


def has_data(image: Json) -> bool:
    return image["status"] in ("active", "deactivated")


def is_filling(image: Json) -> bool:
    return image["status"] in ("saving", "importing") or (
        image["status"] in ("queued", "uploading") and bool(image.get("os_glance_import_task"))
    )


def import_ends() -> Callable[[Json], bool]:
    """Glance saves an image again after it turns active, which would undo our changes. It unlocks it last."""
    deadline = math.inf

    def has_ended(image: Json) -> bool:
        nonlocal deadline
        if has_data(image) and image.get("os_glance_import_task"):
            deadline = min(deadline, time.monotonic() + IDLE_SECONDS)
            return time.monotonic() > deadline
        return not is_filling(image)

    return has_ended


async def offers_web_download(cloud: Cloud) -> bool:
    async def ask() -> bool:
        try:
            info = await GLANCE.on(cloud).get("info/import")
        except ApiError:
            return False
        return "web-download" in info.get("import-methods", {}).get("value", ())

    return await cloud.once("web-download", ask)


async def web_download(live: Remote, location: Location, wait: Wait) -> None:
    """Raises ApiError if Glance will not try, and OperationError if it tried and failed."""
    await live.call("POST", "import", json={"method": {"name": "web-download", "uri": location.url}})
    live.report(f"Glance is downloading {location}")
    # Old clouds show no sign of an import until a worker takes it up.
    patience, has_ended = time.monotonic() + IDLE_SECONDS, import_ends()

    def over(image: Json) -> bool:
        nonlocal patience
        if not has_ended(image):
            patience = 0
            return False
        return (
            image["status"] != "queued" or "os_glance_failed_import" in image or time.monotonic() > patience
        )

    await wait(over, LONGEST_SECONDS)
    if not has_data(live.found):
        raise await import_failure(live.cloud, location, live.found["disk_format"], await _task_message(live))


async def check_fetched(live: Remote, location: Location) -> None:
    """Remove an image that the cloud fetched if it cannot be what it is declared to be."""
    starts: list[bytes] = []

    def take(reply: Any) -> None:
        starts.append(next(reply.iter_content(HEAD), b""))

    with suppress(ApiError):  # a policy may forbid downloads
        headers = {"Range": f"bytes=0-{min(HEAD, live.found.get('size') or HEAD) - 1}"}
        await GLANCE.on(live.cloud).request("GET", "images", live.id, "file", headers=headers, sink=take)
    try:
        for start in filter(None, starts[-1:]):
            refuse_misfit(
                start, expected_of(live.found, live.found["disk_format"]), str(location), is_fetched=True
            )
    except OperationError:
        await discard(live)
        raise


async def discard(live: Remote) -> None:
    if live.found["protected"]:
        await live.resource.patch(live, {"protected": False})
    await live.api.delete(live.cloud, live.id)
    live.body = None


async def _task_message(live: Remote) -> str | None:
    """The image is put back a moment before its task is given a message."""
    for _ in range(5):
        try:
            tasks = (await live.call("GET", "tasks"))["tasks"]
        except ApiError:
            break
        if tasks and all(task["status"] in ("failure", "success") for task in tasks):
            return str(max(tasks, key=lambda task: str(task["created_at"]))["message"] or "")
        await asyncio.sleep(live.cloud.route.pace)
    return None


async def import_failure(
    cloud: Cloud, location: Location, disk_format: str | None, message: str | None
) -> OperationError:
    """Glance often says only "Internal Error", so we look at the source ourselves."""
    reason = (message or "it gave no reason").replace(location.url, str(location))
    text = f"Glance could not import {location}: {reason}"
    hint: str | None = "check that the cloud can reach it, or download it and give the file's path"
    if may_contact(cloud, location):
        try:
            await asyncio.wait_for(cloud.in_thread(lambda: inspect(location, disk_format)), 10)
        except InputError as error:
            text, hint = f"{text}; seen from here, {error.problems[0].message}", error.problems[0].hint
        except asyncio.TimeoutError:
            text = f"{text}; it does not answer from here either"
    return OperationError(text, hint=hint)


async def upload(live: Remote, source: Source, wait: Wait, checksum: Checksum | None) -> Payload:
    """Stream the bytes to Glance, and see that it has them."""
    source = replace(source, disk_format=expected_of(live.found, live.found["disk_format"]))
    payloads: list[Payload] = []

    def open_payload() -> Payload:
        payloads.append(payload := Payload(source, checksum))
        payload.open()
        payload.convert()
        return payload

    reporter = asyncio.create_task(_report_progress(live, payloads))
    try:
        async with AsyncExitStack() as turn:
            if source.converts:  # one at a time, since each takes room on this machine's disk
                await turn.enter_async_context(live.cloud.lock("qemu-img"))
            headers = {"Content-Type": "application/octet-stream"}
            await live.call("PUT", "file", data=open_payload, headers=headers, repeatable=False)
    except Uncertain:
        # Glance answers only once its store has everything, which can be long after the last byte left here.
        is_sent = bool(payloads) and payloads[-1].is_complete
        if is_sent:
            reporter.cancel()
            live.report("every byte is sent; waiting for Glance to store them")
        await wait(lambda image: not is_filling(image), LONGEST_SECONDS if is_sent else IDLE_SECONDS)
        if not has_data(live.found):
            raise
    finally:
        reporter.cancel()
        for payload in payloads:
            payload.close()
    live.note(await live.call("GET"))
    if not has_data(live.found):
        await wait(lambda image: not is_filling(image), LONGEST_SECONDS)
    sent = payloads[-1]
    if not (has_data(live.found) and sent.is_complete and sent.is_stored_in(live.found)):
        await discard(live)
        raise OperationError(
            f"Glance did not store the bytes of {source.location} as sent, so the image was removed"
        )
    live.report(progress(sent.count, sent.count))
    return sent


async def _report_progress(live: Remote, payloads: list[Payload]) -> None:
    while True:
        await asyncio.sleep(REPORT_SECONDS)
        if payloads and (payload := payloads[-1]).count:
            live.report(progress(payload.count, payload.len))
        elif payloads and payload.stream:
            live.report(f"read {payload.stream.count / 2**20:.1f} MiB, to convert it")


def progress(count: int, total: int | None) -> str:
    if not total:
        return f"sent {count / 2**20:.1f} MiB"
    bar = "#" * (20 * count // total)
    return f"[{bar:.<20}] {100 * count // total}%, sent {count / 2**20:.1f} of {total / 2**20:.1f} MiB"

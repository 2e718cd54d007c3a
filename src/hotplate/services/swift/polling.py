"""What every kind of server does so that its agent has something to poll. It is all noted in the memo."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hotplate.cloud import ApiError
from hotplate.model.directives import Directives
from hotplate.model.fields import Effect, Shape, option, updates
from hotplate.model.graph import matches
from hotplate.model.live import Claim, Diff, HeatOrigin, LiveObject
from hotplate.model.values import Json, has_unknown
from . import home, mailbox
from .mailbox import Mailbox

PLACE = "mailbox"  # in the memo. See `Mailbox`. Once it is open, it has a `url`.
POLLS_HEAT = "polls heat"  # in the memo of an adopted server that does not poll Swift
TOLD = "told"  # in the memo: its user data leads to the mailbox
ERASED = "erased"  # in the memo: how often a rebuild has undone what its deployments did
SETTINGS, CLAIM = "os-collect-config", "polled object"
FIELDS = ("software_config_transport", "deployment_swift_data")
TRANSPORTS = ("POLL_SERVER_CFN", "POLL_SERVER_HEAT", "POLL_TEMP_URL", "ZAQAR_MESSAGE")
# Left to itself the agent slows to 30 s. Heat adds `ec2`, which stalls each poll where there is no such service.
USUAL_SETTINGS = {"collectors": ["request", "local"], "polling_interval": 5}


def _valid_name(text: str) -> None:
    if not {"", ".", ".."}.isdisjoint(text.split("/")):
        raise ValueError("cannot be a name in Swift")


def _valid_container(text: str) -> None:
    _valid_name("" if "/" in text else text)


class SwiftData(Shape):
    container: str = option(max=256, valid=_valid_container, doc="By default, one for the whole stack.")
    object: str = option(max=1024, valid=_valid_name)


def transport_field() -> Any:
    doc = "Whichever it is, its agent polls Swift. Given, that is set up before there are any deployments."
    return updates(choices=TRANSPORTS, readable=False, affects=["os_collect_config"], doc=doc)


def swift_data_field() -> Any:
    return updates(readable=False, affects=["os_collect_config"], doc="The object that its agent polls.")


def is_asked_for(inputs: Json) -> bool:
    return any(inputs.get(name) for name in FIELDS)


def ssh_login(directives: Directives, *addresses: str) -> Json | None:
    """The settings of every pattern that matches, the later over the earlier."""
    found = [
        login
        for pattern, login in directives.ssh.items()
        if any(address and matches(address, pattern) for address in addresses)
    ]
    return {key: value for login in found for key, value in login.items()} if found else None


def effect(diff: Diff, live: LiveObject) -> Effect:
    if diff.name == "software_config_transport":
        return Effect.UPDATE if diff.after == "POLL_TEMP_URL" and not is_open(live) else Effect.NONE
    return Effect.UPDATE if (diff.before or {}) != (diff.after or {}) and is_open(live) else Effect.NONE


def claims(names: SwiftData | None) -> Iterator[Claim]:
    """Two guests that polled one object would run each other's deployments."""
    if names and names.object:
        yield (CLAIM, names.container, names.object)


def is_open(live: LiveObject) -> bool:
    return "url" in live.memo.get(PLACE, ())


def settings(live: LiveObject, url: str = "") -> Json:
    if not (url or is_open(live)):
        return {}
    own = None if has_unknown(live.metadata) else live.metadata.get(SETTINGS)
    request = {"metadata_url": url or live.memo[PLACE]["url"]}
    return {**USUAL_SETTINGS, **(own if isinstance(own, dict) else {}), "request": request}


def bootstrap(live: LiveObject, url: str = "") -> Json:
    """The resource's metadata, as the guest is to have it. Deployments come only by polling."""
    given = settings(live, url)
    return {**live.metadata, SETTINGS: given, "deployments": []} if given else live.metadata


def _place(live: LiveObject, names: SwiftData | None) -> Json:
    assert live.marker
    return {**mailbox.usual_place(live.marker), **(names.raw if names else {})}


async def confirm_home(live: LiveObject) -> None:
    await home.confirm(live.target, live.memo, live.memo[PLACE]["container"])


async def arrange(live: LiveObject, names: SwiftData | None) -> None:
    """Open its mailbox, or move it. The object that a guest has been polling then sends it on."""
    cloud, old, place = live.target, live.memo.get(PLACE), _place(live, names)
    if old:
        await confirm_home(live)
        known = [*old.get("former", ()), {key: value for key, value in old.items() if key != "former"}]
        former = [
            each
            for each in known
            if (each["container"], each["object"]) != (place["container"], place["object"])
        ]
        place |= {"replies": old["replies"], "owner": old["owner"], "former": former}
    live.memo[PLACE] = place
    await live.save()
    url = await mailbox.sign(cloud, place["container"], place["object"], "GET")
    boxes = [Mailbox(cloud, each) for each in place.get("former", ())]
    entries = ((await boxes[-1].read() or {}) if boxes else {}).get("deployments")

    def fill(document: Json) -> None:
        document.update(bootstrap(live, url), deployments=entries or document["deployments"] * bool(old))

    for box in (Mailbox(cloud, place), *boxes):
        await box.edit(fill)
    place["url"] = url
    home.note(cloud, live.memo)
    live.memo.pop(POLLS_HEAT, None)
    await live.save()


async def pass_on_metadata(live: LiveObject) -> None:
    def renew(document: Json) -> None:
        entries = document["deployments"]
        document.clear()
        document.update(bootstrap(live), deployments=entries)

    if is_open(live):
        await confirm_home(live)
        await Mailbox(live.target, live.memo[PLACE]).edit(renew)


async def read(live: LiveObject) -> Json | None:
    return await Mailbox(live.target, live.memo[PLACE]).read() if is_open(live) else None


async def remove(live: LiveObject) -> None:
    if PLACE in live.memo:
        await confirm_home(live)
        await Mailbox(live.target, live.memo[PLACE]).remove()


async def recall(live: LiveObject) -> None:
    cloud = live.target
    if not (live.marker and await mailbox.is_usable(cloud)):
        return
    names = live.resource.deployment_swift_data
    place = _place(live, names)
    listed = await cloud.once(
        ("mailboxes", place["container"]), lambda: mailbox.listing(cloud, place["container"])
    )
    if place["object"] in listed and (document := await Mailbox(cloud, place).read()):
        with suppress(KeyError, TypeError):
            live.memo[PLACE] = {**place, "url": document[SETTINGS]["request"]["metadata_url"]}


async def take_from_heat(live: LiveObject, origin: HeatOrigin, names: SwiftData | None) -> None:
    """A guest that polls Swift goes on polling the same object."""
    url = None
    with suppress(KeyError, TypeError, ApiError):
        url = (await origin.attribute("os_collect_config"))["request"]["metadata_url"]
    if not (found := mailbox.object_at(live.target, url)):
        live.memo[POLLS_HEAT] = True
        return
    heats = {"container": found[0], "object": found[1], "disposable": not (names and names.container)}
    live.memo.update({PLACE: {**_place(live, None), **heats, "url": url}, TOLD: True})

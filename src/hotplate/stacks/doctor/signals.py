"""Whether guests could signal, as far as reading tells."""

from hotplate.cloud import Cloud
from hotplate.hot.types.signal_console import NoConsole, read_console
from hotplate.model.errors import OperationError, Refused
from hotplate.services.nova import NOVA
from hotplate.services.swift import SWIFT
from hotplate.services.swift.headers import published
from .report import SignalCheck
from .survey import Survey

CONSOLE, TEMPORARY_URL = "console", "temporary URL"


async def by_console(cloud: Cloud, survey: Survey) -> SignalCheck:
    if reason := (await survey.service(NOVA)).reason:
        return SignalCheck(CONSOLE, False, reason)
    try:
        listed = await NOVA.on(cloud).get("servers", query={"status": "ACTIVE", "limit": 1})
        if not listed["servers"]:
            return SignalCheck(CONSOLE, None, "the project has no active server to try it on")
        await read_console(cloud, listed["servers"][0]["id"], lines=1, retry=False)
    except OperationError as error:
        works = False if isinstance(error, Refused | NoConsole) else None
        return SignalCheck(CONSOLE, works, error.problems[0].message)
    return SignalCheck(CONSOLE, True)


async def by_temporary_url(cloud: Cloud, survey: Survey) -> SignalCheck:
    """A run finds out by an upload. Here we can only go by what Swift says of itself."""
    if reason := (await survey.service(SWIFT)).reason:
        return SignalCheck(TEMPORARY_URL, False, reason)
    info = await published(SWIFT.on(cloud))
    if "swift" not in info:
        return SignalCheck(TEMPORARY_URL, None, "Swift does not publish what it can do")
    if "tempurl" not in info:  # an operator can also hide a part
        return SignalCheck(TEMPORARY_URL, False, "Swift does not list temporary URLs among what it can do")
    if "PUT" not in info["tempurl"].get("methods", ["PUT"]):
        return SignalCheck(TEMPORARY_URL, False, "Swift allows no upload to a temporary URL")
    return SignalCheck(TEMPORARY_URL, True)

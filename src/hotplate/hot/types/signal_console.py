"""Reading a server's console, and what Nova's refusals mean."""

from contextlib import suppress

from hotplate.cloud import ApiError, Cloud, NotFound
from hotplate.model.errors import OperationError, Refused
from hotplate.services.nova import NOVA

USE_SWIFT = "use OS::Heat::SwiftSignalHandle and OS::Heat::SwiftSignal"


class NoConsole(OperationError):
    """This server runs, and has none. Others may have."""


async def read_console(cloud: Cloud, server_id: str, lines: int | None = None, *, retry: bool = True) -> str:
    """Nothing while the server has no console to read yet. Refuses where the cloud never gives one."""
    with suppress(NotFound):
        return await _ask(cloud, server_id, lines, retry)
    # Nova answers the same for a server that is gone, is between two hosts, or has no console.
    server = (await NOVA.on(cloud).get_or_none("servers", server_id) or {}).get("server", {})
    if server.get("status") != "ACTIVE" or server.get("OS-EXT-STS:task_state"):
        return ""
    try:
        return await _ask(cloud, server_id, lines, retry)  # it may have become active in between
    except NotFound:
        raise NoConsole(f"server '{server['name']}' runs, but Nova has no console for it") from None


async def _ask(cloud: Cloud, server_id: str, lines: int | None, retry: bool) -> str:
    request = {"os-getConsoleOutput": {"length": lines} if lines else {}}
    try:
        reply = await NOVA.on(cloud).post("servers", server_id, "action", json=request, repeatable=retry)
    except ApiError as error:
        if error.status == 409:
            return ""
        if error.status not in (400, 403, 501):
            raise
        raise Refused(
            f"signals are read from servers' consoles, which this cloud does not allow: {error.detail}",
            hint=USE_SWIFT,
        ) from None
    return str(reply.get("output") or "")


async def try_a_console(cloud: Cloud) -> str | None:
    """Gives a warning, if any. Nova looks for the server before the rules, so only a real one can tell."""
    for server in (await NOVA.on(cloud).get("servers", query={"status": "ACTIVE", "limit": 1}))["servers"]:
        try:
            await read_console(cloud, server["id"], lines=1, retry=False)
        except Refused:
            raise
        except NoConsole as error:
            return f"{error}. If that goes for all servers here, no signal can be heard: {USE_SWIFT}"
        except OperationError:
            pass  # a stranger's host in trouble says nothing of ours
    return None

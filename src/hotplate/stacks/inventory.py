"""A stack's servers, and how to reach each."""

import ipaddress
import re

from hotplate.engine import Tracked
from hotplate.model.classes import dataclass
from hotplate.model.graph import SEPARATOR
from hotplate.model.values import Json
from hotplate.services.nova import SERVER
from .handle import Handle, in_session
from .session import Session


@dataclass(frozen=True)
class Host:
    alias: str  # safe as a word in any file
    address: str  # the resource's
    id: str
    ip: str | None  # a floating address if it has one
    user: str | None
    groups: list[str]
    metadata: dict[str, str]


def hosts(stack: Handle) -> list[Host]:
    async def work(session: Session) -> list[Host]:
        await session.require_known()
        await session.tracker.observe()
        found: dict[str, Host] = {}
        for tracked in sorted(session.tracker.all_objects(), key=lambda tracked: tracked.record.address):
            is_here = tracked.record.current and not tracked.record.is_moved_away
            if is_here and tracked.exists and tracked.resource.kind is SERVER:
                alias = re.sub(r"[^A-Za-z0-9_.-]+", "-", f"{stack.name}-{tracked.record.address}")
                alias += f"-{tracked.live.id[:8]}" * (alias in found)
                found[alias] = _host(alias, tracked, session)
        return list(found.values())

    return in_session(stack, work)


def _host(alias: str, tracked: Tracked, session: Session) -> Host:
    record, body = tracked.record, tracked.resource.show(tracked.live)
    secret = {path[-1] for path in record.secret_paths if path[0] == "metadata"}
    metadata = {
        key: session.tracker.context.scrubber.text(value)
        for key, value in (body.get("metadata") or {}).items()
        if not secret & {key, "metadata"}
    }
    groups = [session.key.name, *metadata.get("groups", "").split(","), metadata.get("group", "")]
    if SEPARATOR in record.address:
        groups.append(record.address.partition(SEPARATOR)[0])
    names = {re.sub(r"\W+|^(?=\d)", "_", group.strip(), flags=re.ASCII) for group in groups if group.strip()}
    user = None if ["admin_user"] in record.secret_paths else record.inputs.get("admin_user")
    return Host(
        alias, record.address, tracked.live.id, _best_address(body), user, sorted(names - {"all"}), metadata
    )


def _best_address(server: Json) -> str | None:
    entries = [entry for network in (server.get("addresses") or {}).values() for entry in network]
    entries.sort(key=lambda entry: (entry.get("OS-EXT-IPS:type") != "floating", entry.get("version") != 4))
    best = server.get("accessIPv4") or next((entry["addr"] for entry in entries), None)
    return str(ipaddress.ip_address(best.partition("%")[0])) if best else None

"""Who may mount a share. Manila applies each rule in the background, and cannot change one."""

import ipaddress
from collections.abc import Iterable, Sequence

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.model.coerce import Complaint
from hotplate.model.errors import OperationError
from hotplate.model.fields import Shape, option
from hotplate.model.values import Json
from . import MANILA
from .common import fault_of


class AccessRule(Shape):
    access_type: str = option(required=True, choices=["ip", "user", "cert", "cephx"])
    access_to: str = option(required=True, min=1, max=255, doc="An address, a network, or a name.")
    access_level: str = option("rw", choices=["ro", "rw"])


def _terms(rule: Json) -> Json:
    return {name: rule[name] for name in AccessRule.fields}


def _client(rule: Json) -> tuple[str, object]:
    """Manila takes 192.0.2.1 and 192.0.2.1/32 for the same. Raises ValueError."""
    kind, name = rule["access_type"], rule["access_to"]
    return kind, ipaddress.ip_network(name) if kind == "ip" else name


def complaints(rules: Sequence[AccessRule]) -> Iterable[Complaint]:
    seen = set()
    for index, rule in enumerate(rules):
        if isinstance(rule.access_type, str) and isinstance(rule.access_to, str):
            path = ("access_rules", index, "access_to")
            try:
                if (client := _client(rule.raw)) in seen:
                    yield Complaint(path, f"an earlier rule is for {rule.access_to} too")
                seen.add(client)
            except ValueError as error:
                yield Complaint(path, str(error))


async def rules_of(cloud: Cloud, share: str) -> list[Json]:
    """Without their access keys, which are secrets."""
    listed = await MANILA.on(cloud).list("share-access-rules", key="access_list", query={"share_id": share})
    return [{"id": rule["id"], "state": rule["state"], **_terms(rule)} for rule in listed]


def in_force(rules: Iterable[Json]) -> list[Json]:
    return [_terms(rule) for rule in rules if rule["state"] == "active"]


def as_found(share: Json) -> list[Json]:
    """One that is not in force has its state too, so that it differs from any that is declared."""
    rules = share.get("(rules)", ())
    return [_terms(rule) | ({} if rule["state"] == "active" else {"state": rule["state"]}) for rule in rules]


def without(rules: Iterable[Json], unwanted: Sequence[Json]) -> list[Json]:
    return [rule for rule in rules if _terms(rule) not in unwanted]


async def _at_rest(live: Remote) -> list[Json]:
    async def fetch(shares: Sequence[str]) -> Json:
        return {share: await rules_of(live.cloud, share) for share in shares}

    def is_over(rules: list[Json]) -> bool:
        return all(rule["state"] in ("active", "error") for rule in rules)

    rules: list[Json] = await rules_of(live.cloud, live.id)
    if not is_over(rules):
        rules = await live.cloud.poller.wait(
            "access rules", fetch, live.id, is_over, "the share's access rules"
        )
    return rules


async def _deny(live: Remote, rules: Iterable[Json]) -> None:
    for rule in rules:
        await live.call("POST", "action", json={"deny_access": {"access_id": rule["id"]}})


async def revoke(live: Remote, unwanted: Sequence[Json]) -> list[Json]:
    """Every other rule stays."""
    await _deny(live, (rule for rule in await _at_rest(live) if _terms(rule) in unwanted))
    rules = await _at_rest(live)
    if failed := [rule["access_to"] for rule in rules if _terms(rule) in unwanted]:
        raise OperationError(
            f"Manila could not end the access of {', '.join(failed)}: {await fault_of(live.cloud, live.id)}"
        )
    return rules


async def write(live: Remote, wanted: Sequence[Json]) -> list[Json]:
    """New rules come before old ones go, so that a client that both cover is never shut out."""
    rules, clients = await _at_rest(live), [*map(_client, wanted)]
    stale = [rule for rule in rules if rule["state"] == "error" or _terms(rule) not in wanted]
    if in_the_way := [rule for rule in stale if rule["state"] == "error" or _client(rule) in clients]:
        await _deny(live, in_the_way)
        rules = await _at_rest(live)
    for rule in wanted:
        if rule not in in_force(rules):
            await live.call("POST", "action", json={"allow_access": rule})
    rules = await _at_rest(live)
    if all(rule in in_force(rules) for rule in wanted):
        await _deny(live, without(rules, wanted))
        rules = await _at_rest(live)
    failed = [rule for rule in wanted if rule not in in_force(rules)]
    if failed := failed or without(rules, wanted):
        raise OperationError(
            f"Manila could not set the access of {', '.join(rule['access_to'] for rule in failed)}: "
            + await fault_of(live.cloud, live.id),
            hint="most storage takes ip rules for NFS, user rules for CIFS and cephx rules for CEPHFS",
        )
    return rules

import ipaddress
from collections.abc import Mapping
from contextlib import suppress

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.cloud.lookup import kind
from hotplate.model.declaration import sets
from hotplate.model.errors import InputError, OperationError, Refused
from hotplate.model.fields import UNSET
from hotplate.model.live import Condition, Diff
from hotplate.model.values import Json
from hotplate.services.neutron import SUBNETS
from . import TROVE, contents
from .declaration import InstanceDeclaration, Nic

LEAVING_SECONDS = 120


class Instance(InstanceDeclaration, name="OS::Trove::Instance"):
    """A database server, with its databases and users."""

    example = "flavor: m1.small\nsize: 5\ndatastore_type: mysql\ndatabases: [{name: shop}]\n"
    example += "users: [{name: clerk, password: correct horse, databases: [shop]}]"

    async def read_more(self, live: Remote) -> None:
        if self.status(live) == "SHUTDOWN":  # a listing also says so of one whose server it overlooks
            live.body = await self.api.get(live.cloud, live.id)
        is_needed = self.databases or self.users or not self.raw  # a capture knows no inputs
        if not (is_needed and live.body and self.health(live).condition is Condition.READY):
            return
        try:
            live.note(await contents.read(live))
        except OperationError as error:  # an instance whose agent is down can still be deleted
            if self.databases or self.users:
                live.warn(f"its databases and users are taken to be as they were applied, since {error}")

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if diffs is None:
            await self._check_datastore(live.cloud)
            return
        if (diff := diffs.get("size")) and self.size < diff.before:
            raise InputError(
                f"size: Trove cannot shrink a volume, and this one has {diff.before} GB, not {self.size}",
                hint=f"set size: {diff.before}",
            )
        if diff := diffs.get("databases"):
            before, after = (contents.normal_databases(each or ()) for each in (diff.before, diff.after))
            if changed := [name for name in after if before.get(name, after[name]) != after[name]]:
                raise InputError(
                    f"databases: Trove cannot change the character_set or collate of {', '.join(changed)}",
                    hint="declare them as they were, or give the database another name",
                )
        if diff := diffs.get("users"):
            # A record that was recovered without its password knows of no users.
            if not diff.before and contents.USERS not in live.found:
                await self.read_more(live)
            users = diff.before or contents.users_found(live.found, [], diff.after or [])
            live.remark = "; ".join(contents.user_changes(() if users is UNSET else users, diff.after or ()))

    async def _check_datastore(self, cloud: Cloud) -> None:
        async def versions(cloud: Cloud, text: str | None) -> list[Json]:
            path = ("datastores", str(self.datastore_type), "versions")
            found = await TROVE.on(cloud).list(*path, key="versions")
            return [dict.fromkeys(("id", "name"), each["name"]) for each in found]

        if self.datastore_version:
            await kind("datastore version", versions).resolve(cloud, self.datastore_version)
        if self.replica_of and (source := await self.api.get(cloud, self.replica_of)):
            for key, has in source["datastore"].items():
                if (self.raw.get(f"datastore_{key}") or has) != has:
                    raise InputError(f"datastore_{key}: a replica has that of its source, which is {has}")

    async def preflight_delete(self, live: Remote) -> None:
        if others := [
            each["id"] for each in live.found.get("replicas", ()) if not live.neighbour(each["id"])
        ]:
            raise Refused(
                f"the instance cannot be deleted while it has replicas: {', '.join(others)}",
                hint="delete or detach them, or give the instance deletion_policy Retain",
            )

    async def _nic(self, cloud: Cloud, nic: Nic) -> Json:
        """Trove takes an address only with its subnet."""
        if not nic.fixed_ip:
            return {"net-id": nic.network}
        for subnet in await SUBNETS.list(cloud, {"network_id": nic.network}):
            if ipaddress.ip_address(nic.fixed_ip) in ipaddress.ip_network(subnet["cidr"]):
                return {"network_id": nic.network, "subnet_id": subnet["id"], "ip_address": nic.fixed_ip}
        raise InputError(f"networks: no subnet of the network {nic.network} has the address {nic.fixed_ip}")

    async def create(self, live: Remote) -> None:
        """A replica starts out as its source is. Databases and users follow once it runs."""
        body = self.request_body(live)
        if not self.replica_of:
            datastore = {key: self.raw.get(f"datastore_{key}") for key in ("type", "version")}
            body |= {"flavorRef": self.flavor, "volume": {"size": self.size}}
            body["datastore"] = {key: value for key, value in datastore.items() if value}
        body["restorePoint"] = self.restore_point and {"backupRef": self.restore_point}
        body["nics"] = [await self._nic(live.cloud, nic) for nic in self.networks or ()]
        live.take(await self.api.post(live.cloud, {key: value for key, value in body.items() if value}))

    async def wait_until_ready(self, live: Remote) -> None:
        await super().wait_until_ready(live)
        if self.replica_of and not live.was_ready:
            await self._resize(live, "flavor", {"flavorRef": self.flavor})
        await self.read_more(live)

    async def _wait_until_idle(self, live: Remote) -> None:
        def is_idle(body: Json | None) -> bool:
            return not body or (
                body["status"] != "BACKUP" and self.health(live).condition is not Condition.UNFINISHED
            )

        live.body = await self.api.get(live.cloud, live.id)
        if not is_idle(live.body):
            await self.wait(live, is_idle, "Trove to finish with the instance")
        await super().wait_until_ready(live)

    async def _resize(self, live: Remote, name: str, request: Json) -> None:
        def is_due() -> bool:
            has = self.read_field(self.fields[name], live)
            return bool(has < self.size if name == "size" else has != self.flavor)

        await self._wait_until_idle(live)  # a replica's volume grows with its source's
        if is_due():
            await live.call("POST", "action", json={"resize": request})
            await self._wait_until_idle(live)
        if is_due():
            raise OperationError(
                f"Trove could not change its {name}: {live.found.get('fault', {}).get('message', 'no reason given')}"
            )
        await self.read_more(live)

    async def put(self, live: Remote, body: Json) -> None:
        await live.call("PATCH", json={"instance": body}, repeatable=True)
        live.note(body)

    @sets("flavor")
    async def set_flavor(self, live: Remote, diff: Diff) -> None:
        await self._resize(live, "flavor", {"flavorRef": self.flavor})

    @sets("size")
    async def grow(self, live: Remote, diff: Diff) -> None:
        await self._resize(live, "size", {"volume": {"size": self.size}})

    @sets("databases", "users")
    async def set_contents(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        live.note(await contents.read(live))
        if "databases" in diffs:
            await contents.write_databases(live, *self.both(live, "databases"))
        if "users" in diffs:
            await contents.write_users(live, *self.both(live, "users"))

    async def delete(self, live: Remote) -> None:
        await self.wait_while(live, Condition.UNFINISHED)
        if live.body and self.status(live) == "SHUTDOWN":  # Trove would give its quota back a second time
            with suppress(OperationError):
                await self.wait(live, lambda body: not body, "the instance to go", LEAVING_SECONDS)
        if live.body and await self.api.delete(live.cloud, live.id):
            await self.wait(live, lambda body: not body, "the instance to go")

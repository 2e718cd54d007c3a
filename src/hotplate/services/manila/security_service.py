from collections.abc import Mapping

from hotplate.cloud.collection import Remote, RestResource
from hotplate.model.fields import GENERATED, replaces, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import DESCRIPTION, SECURITY_SERVICE, SECURITY_SERVICES
from .common import refuse_while_serving


class SecurityService(RestResource, name="OS::Manila::SecurityService"):
    """A directory that the servers of a share network check users against."""

    api = SECURITY_SERVICES
    kind = SECURITY_SERVICE
    example = "type: ldap\nserver: ldap.example.org"

    type: str = replaces(required=True, choices=["ldap", "kerberos", "active_directory"])
    name: str = updates(GENERATED, max=255)
    description: str | None = DESCRIPTION.field()
    dns_ip: str | None = updates(max=64, doc="The name server to find it by.")
    server: str | None = updates(max=255)
    domain: str | None = updates(max=255)
    user: str | None = updates(max=255)
    password: str | None = updates(max=255, secret=True)

    def show(self, live: Remote) -> Json:
        """Only a listing has `share_networks`."""
        return {
            key: value
            for key, value in super().show(live).items()
            if key not in ("password", "share_networks")
        }

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if changed := set(diffs or ()) - {"name", "description"}:
            listed = await self.api.list(live.cloud)
            networks = [
                network for each in listed if each["id"] == live.id for network in each["share_networks"]
            ]
            await refuse_while_serving(live.cloud, networks, changed)

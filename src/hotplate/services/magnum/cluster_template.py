from collections.abc import Iterable, Mapping
from typing import Any

from hotplate.cloud import ApiError
from hotplate.cloud.addresses import valid_address
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Connected
from hotplate.model.coerce import Complaint
from hotplate.model.errors import InputError
from hotplate.model.fields import GENERATED, replaces, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from hotplate.services.glance import IMAGE, IMAGES
from hotplate.services.neutron import NETWORK, SUBNET
from hotplate.services.nova import FLAVOR, KEY_PAIR
from . import CLUSTER_TEMPLATE, TEMPLATES
from .base import MagnumResource

VOLUME_DRIVERS = {"kubernetes": "cinder", "swarm": "rexray", "mesos": "rexray"}


def _nameservers(text: str) -> None:
    for address in text.split(",") if text else ():
        valid_address(address.strip())


class ClusterTemplate(MagnumResource, Connected, name="OS::Magnum::ClusterTemplate"):
    """The settings that clusters are made from. Replacing it replaces the stack's clusters that use it."""

    api = TEMPLATES
    kind = CLUSTER_TEMPLATE
    usual = {"network_driver": "flannel"}
    example = "coe: kubernetes\nimage: ubuntu-kube\nflavor: m1.medium\nmaster_flavor: m1.medium\n"
    example += "external_network: public\ndocker_storage_driver: overlay2"

    name: str = updates(GENERATED, min=1, max=255)
    coe: str = replaces(required=True, choices=[*VOLUME_DRIVERS], doc="Recent clouds have only kubernetes.")
    image: str = replaces(required=True, refers=IMAGE, wire="image_id", doc="It must have an `os_distro`.")
    external_network: str = replaces(required=True, refers=NETWORK, wire="external_network_id")
    flavor: str | None = replaces(refers=FLAVOR, wire="flavor_id")
    master_flavor: str | None = replaces(refers=FLAVOR, wire="master_flavor_id")
    keypair: str | None = replaces(refers=KEY_PAIR, wire="keypair_id")
    fixed_network: str | None = replaces(refers=NETWORK)
    fixed_subnet: str | None = replaces(refers=SUBNET)
    dns_nameserver: str | None = replaces(valid=_nameservers)
    docker_volume_size: int | None = replaces(min=1, doc="In GB. devicemapper needs at least 3.")
    docker_storage_driver: str = replaces("devicemapper", choices=["devicemapper", "overlay", "overlay2"])
    network_driver: str | None = replaces(max=255)
    volume_driver: str | None = replaces(choices=["cinder", "rexray"])
    http_proxy: str | None = replaces(max=255)
    https_proxy: str | None = replaces(max=255)
    no_proxy: str | None = replaces(max=255)
    labels: dict[str, str] = replaces(normal=lambda labels: {key: str(labels[key]) for key in labels})
    tls_disabled: bool = replaces(False)
    registry_enabled: bool = replaces(False)
    server_type: str = replaces("vm", choices=["vm", "bm"])
    master_lb_enabled: bool = replaces(True)
    floating_ip_enabled: bool = replaces(True)
    public: bool = updates(False, doc="Whether every project may use it. For administrators.")

    def check(self) -> Iterable[Complaint]:
        known = isinstance(self.coe, str) and isinstance(self.volume_driver, str)
        if known and self.volume_driver != (driver := VOLUME_DRIVERS[self.coe]):
            yield Complaint(("volume_driver",), f"{self.coe} takes only {driver}")

    def uses(self, live: Remote) -> Iterable[str]:
        return ()  # it only names them

    async def read_more(self, live: Remote) -> None:
        """Magnum keeps a name as it was given, by Heat or by hand. One that now means nothing is no change."""
        for name, field in self.fields.items():
            found, given = live.found.get(field.wire or ""), self.raw.get(name)
            if field.refers and field.wire and found and found != given:
                try:
                    live.note({field.wire: await field.refers.resolve(live.cloud, found)})
                except InputError:
                    live.note({field.wire: given or found})

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if diffs is not None:
            return
        if self.docker_storage_driver == "devicemapper" and (self.docker_volume_size or 0) < 3:
            raise InputError(
                "docker_volume_size must be at least 3 with the storage driver devicemapper",
                hint="give that size, or docker_storage_driver: overlay2",
            )
        if (image := await IMAGES.get(live.cloud, self.image)) and not image.get("os_distro"):
            raise InputError(f"image: '{image['name']}' has no os_distro, by which Magnum chooses its driver")

    async def put(self, live: Remote, body: Json) -> None:
        """While a cluster uses it, Magnum takes only one change at a time."""
        for key, value in body.items():
            patch: Any = [{"op": "replace", "path": f"/{key}", "value": value}]
            await live.call("PATCH", json=patch, repeatable=True)
            live.note({key: value})

    async def write_marker(self, live: Remote) -> None:
        try:
            await super().write_marker(live)
        except ApiError as error:  # each change has it check again all that the template names
            if error.status != 400:
                raise
            live.warn(f"its marker is left as it was, since {error}")

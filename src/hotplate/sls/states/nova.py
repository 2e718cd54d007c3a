"""The states of `novav21` that use the API, and the older ones of `novang`."""

import os
from collections.abc import Iterable

from hotplate.files import read_text
from hotplate.model.coerce import Complaint
from hotplate.model.errors import InputError
from hotplate.model.fields import option
from hotplate.model.graph import Ownership
from hotplate.model.values import Json
from hotplate.services.nova import keys
from ..targets import Surroundings
from .base import ACCESS, CloudState, ProfileState, State, Thing, thing
from .quotas import QuotaState


class _Flavor(State):
    noun = "Flavor"
    resource = "OS::Nova::Flavor"
    defaults = {"vcpus": 1, "ram": 256, "disk": 0}
    may_replace = False
    replace_hint = "add `replace: true`; the new flavor keeps the id, the extra specs and the access list"

    vcpus: int | None = option()
    ram: int | None = option()
    disk: int | None = option()
    flavor_id: str | None = option(wire="flavorid")
    extra_specs: dict[str, str] = option()
    swap: int | None = option()
    ephemeral: int | None = option()
    is_public: bool | None = option()
    projects: list[str] = option(wire="tenants", aliases=["tenants"])
    replace: bool = option(wire=None)

    def inputs(self, around: Surroundings) -> Json:
        inputs = super().inputs(around)
        if self.flavor_id == "auto":
            del inputs["flavorid"]
        return inputs

    def changes(self) -> Iterable[Thing]:
        yield from super().changes()
        if self.flavor_id not in (None, "auto"):
            yield "flavor id", self.flavor_id

    def looks_at(self) -> Iterable[Thing]:
        frees_an_id = self.replace and self.flavor_id not in (None, "auto")
        return [*ACCESS, ("flavor id", None)] if frees_an_id else ACCESS


class FlavorPresent(_Flavor, CloudState, call="novav21.flavor_present"):
    """A flavor. One of another size fails the state, unless `replace` is true."""


class OlderFlavorPresent(_Flavor, ProfileState, call="novang.flavor_present"):
    """A flavor, in the cloud of a profile."""


class FlavorAbsent(CloudState, call="novav21.flavor_absent"):
    """No flavor has this name."""

    noun = "Flavor"
    resource = "OS::Nova::Flavor"

    def looks_at(self) -> Iterable[Thing]:
        return [*ACCESS, ("flavor id", None)]  # it frees one


class _Quota(QuotaState):
    noun = "Quota of project"
    resource = "OS::Nova::Quota"


class _Limits(_Quota):
    cores: int | None = option()
    instances: int | None = option()
    ram: int | None = option()
    key_pairs: int | None = option()
    metadata_items: int | None = option()
    server_groups: int | None = option()
    server_group_members: int | None = option()
    fixed_ips: int | None = option()
    floating_ips: int | None = option()
    security_groups: int | None = option()
    security_group_rules: int | None = option()
    injected_files: int | None = option()
    injected_file_content_bytes: int | None = option()
    injected_file_path_bytes: int | None = option()
    force: bool | None = option()


class QuotaPresent(_Limits, CloudState, call="novav21.quota_present"):
    """The compute quotas of the project `name`. Those that are left out stay as they are."""


class OlderQuotaPresent(_Limits, ProfileState, call="novang.quota_present"):
    """The compute quotas of the project `tenant_name`."""

    name_from = "tenant_name"


class QuotaAbsent(_Quota, CloudState, call="novav21.quota_absent"):
    """The project `name` has the default compute quotas."""


class _Aggregate(State):
    noun = "Aggregate"
    resource = "OS::Nova::HostAggregate"

    def changes(self) -> Iterable[Thing]:
        yield from super().changes()
        # A host can be in one zone only, and which hosts an aggregate lets go of is not written anywhere.
        is_absent = self.ownership is Ownership.ABSENT
        if is_absent or self.raw.keys() & {"hosts", "availability_zone_name", "metadata"}:
            yield "zone", None


class AggregatePresent(_Aggregate, CloudState, call="novav21.aggregate_present"):
    """A host aggregate. `hosts` and `metadata`, if given, are made to match exactly."""

    availability_zone_name: str | None = option(wire="availability_zone")
    hosts: list[str] = option()
    metadata: dict[str, str] = option()


class AggregateAbsent(_Aggregate, CloudState, call="novav21.aggregate_absent"):
    """No aggregate has this name. Its hosts are taken out first."""


class OlderAggregatePresent(_Aggregate, ProfileState, call="novang.aggregate_present"):
    """A host aggregate named `aggregate`."""

    name_from = "aggregate"


class OlderZonePresent(_Aggregate, ProfileState, call="novang.availability_zone_present"):
    """An aggregate that makes the zone `availability_zone`, and has its name."""

    noun = "Availability zone"
    name_from = "availability_zone"

    def inputs(self, around: Surroundings) -> Json:
        return {"name": self.name, "availability_zone": self.name}

    def changes(self) -> Iterable[Thing]:
        return [thing("aggregate", self.name), ("zone", self.name)]


class _KeyPair(State):
    noun = "Key pair"
    resource = "OS::Nova::KeyPair"

    public_key: str | None = option(aliases=["pub_key"])
    public_key_file: str | None = option(aliases=["pub_file"], wire=None)

    def check(self) -> Iterable[Complaint]:
        if not (self.public_key or self.public_key_file):
            yield Complaint((), "it needs a public key, or the file of one; a key is never generated")

    def inputs(self, around: Surroundings) -> Json:
        key = self.public_key or read_text(os.path.expanduser(around.path(str(self.public_key_file))))
        if fault := keys.fault_in(key, "ssh"):
            raise InputError(f"{'public_key' if self.public_key else 'public_key_file'}: {fault}")
        return {"name": self.name, "public_key": key.strip()}


class KeyPairPresent(_KeyPair, CloudState, call="novav21.keypair_present"):
    """A key pair of the user who logs in. Another key replaces it."""


class OlderKeyPairPresent(_KeyPair, ProfileState, call="novang.keypair_present"):
    """A key pair of the profile's user, from `pub_key` or `pub_file`."""


class KeyPairAbsent(CloudState, call="novav21.keypair_absent"):
    """The user who logs in has no key pair of this name."""

    noun = "Key pair"
    resource = "OS::Nova::KeyPair"


class ServiceEnabled(CloudState, call="novav21.service_enabled"):
    """The scheduler may use the service on the host `name`."""

    noun = "Service"
    title = "Service {binary} on {name}"
    resource = "Nova::Service"
    fixed = {"enabled": True}

    name: str = option(required=True, min=1, wire="host")
    binary: str = option("nova-compute")


class ServiceDisabled(ServiceEnabled, call="novav21.service_disabled"):
    """The scheduler passes over the service on the host `name`."""

    fixed = {"enabled": False}

    disabled_reason: str | None = option()

"""Providers, flavors, availability zones and their profiles."""

import json

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Collection, Field, fixed
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal
from . import OCTAVIA
from .entity import invalid

MADE_UP_PROVIDER = "octavia provider"


def providers(call: Call) -> list[str]:
    return ["amphora", "octavia", *(doc["name"] for doc in call.db.find(MADE_UP_PROVIDER))]


@OCTAVIA.on("GET", "/lbaas/providers")
def list_providers(call: Call) -> Doc:
    return {"providers": [{"name": name, "description": "A stand-in."} for name in providers(call)]}


@OCTAVIA.invents("load balancer provider", MADE_UP_PROVIDER)
def _invent_provider(call: Call, name: str, object_id: str) -> None:
    call.db.add(MADE_UP_PROVIDER, None, {"id": object_id, "name": name, "_made_up": True})


def _check_provider(call: Call, name: str) -> None:
    if name not in providers(call):
        raise Refusal(400, f"Provider '{name}' is not enabled.")


class Catalogued(Collection):
    api, owned = OCTAVIA, False
    used_by: tuple[str, str]  # the kind that may refer to it, and its key for that

    def list_page(self, call: Call, *parents: str) -> Doc:
        return {f"{self.plural}_links": [], **super().list_page(call, *parents)}

    def release(self, call: Call, doc: Doc) -> None:
        kind, key = self.used_by
        if any(other[key] == doc["id"] for other in call.db.find(kind)):
            raise Refusal(409, f"{self.title} {doc['id']} is in use and cannot be modified.")


class Profiles(Catalogued):
    admin_only = ("create", "list", "show", "update", "delete")

    def __init__(self, key: str, stem: str, title: str) -> None:
        self.key, self.plural, self.path = key, f"{key}s", f"lbaas/{key.replace('_', '')}s"
        self.title, self.data, self.used_by = (
            title,
            f"{stem}_data",
            (f"octavia {stem}s", f"{stem}_profile_id"),
        )
        self.fields = {
            **dict.fromkeys(("name", "provider_name"), Field(s.TEXT, REQUIRED)),
            self.data: Field(s.text(4096), REQUIRED),
        }
        self.blank = {"provider_name": "amphora", self.data: "{}"}
        self.made_up = title.lower(), self.blank
        super().__init__()

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        if given.keys() - {"name"}:
            self.release(call, doc)
        doc.update(given)

    def check(self, call: Call, doc: Doc) -> None:
        _check_provider(call, doc["provider_name"])
        s.checked(self.data, doc[self.data], json.loads)


class Offers(Catalogued):
    admin_only, unique = ("create", "update", "delete"), ("name",)

    def __init__(self, key: str, title: str, profiles: Profiles, known_as: str, balancers_key: str) -> None:
        self.key, self.plural, self.path = key, f"{key}s", f"lbaas/{key.replace('_', '')}s"
        self.title, self.profiles, self.used_by = title, profiles, ("loadbalancer", balancers_key)
        self.is_named = key == "availability_zone"  # its name is its id
        self.fields = {
            "name": Field(s.TEXT, REQUIRED, put=not self.is_named),
            "description": Field(s.TEXT, None),
            "enabled": Field(s.boolean, True),
            f"{key}_profile_id": fixed(s.uuid, REQUIRED),
        }
        super().__init__()
        OCTAVIA.invents(known_as, self.kind)(self.invent)

    def invent(self, call: Call, name: str, object_id: str) -> None:
        profile = self.profiles.make(call, {**self.profiles.blank, "name": name}, _made_up=True)
        self.make(call, {"name": name, f"{self.key}_profile_id": profile["id"]}, id=object_id, _made_up=True)

    def prepare(self, call: Call, doc: Doc) -> None:
        self.profiles.referred(call, doc[f"{self.key}_profile_id"])
        if self.is_named:
            doc["id"] = doc["name"]

    def view(self, call: Call, doc: Doc) -> Doc:
        return {
            key: value for key, value in super().view(call, doc).items() if key != "id" or not self.is_named
        }


FLAVOR_PROFILES = Profiles("flavorprofile", "flavor", "Flavor profile")
ZONE_PROFILES = Profiles("availability_zone_profile", "availability_zone", "Availability zone profile")
FLAVORS = Offers("flavor", "Flavor", FLAVOR_PROFILES, "load balancer flavor", "flavor_id")
ZONES = Offers(
    "availability_zone", "Availability Zone", ZONE_PROFILES, "load balancer zone", "availability_zone"
)


def check_offers(call: Call, balancer: Doc) -> None:
    _check_provider(call, balancer["provider"])
    for offers in (FLAVORS, ZONES):
        if (chosen := balancer[offers.used_by[1]]) and not offers.referred(call, chosen)["enabled"]:
            raise invalid(f"The selected {offers.title.lower()} is not allowed in this deployment: {chosen}")

"""Regions, services and endpoints. They are kept, but tokens always tell of the sandbox's own services."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal
from .directory import Entry

_ENABLED = Field(s.rule(bool), True)


class CatalogEntry(Entry):
    unique = ("id",)
    filters = ("name", "type", "parent_region_id", "region_id", "service_id", "interface")

    def allow(self, call: Call, action: str, *ids: str) -> None:
        if self is not REGIONS or action not in ("list", "show"):
            super().allow(call, action, *ids)

    def check(self, call: Call, doc: Doc) -> None:
        if doc.get("parent_region_id"):
            REGIONS.need(call, doc["parent_region_id"])
        if self is ENDPOINTS:
            SERVICES.referred(call, doc["service_id"])
            doc["region"] = doc["region_id"] and REGIONS.referred(call, doc["region_id"])["id"]

    def remove(self, db: Store, doc: Doc) -> None:
        for region in db.find("region") if self is REGIONS else ():
            if region["parent_region_id"] == doc["id"]:
                self.remove(db, region)
        for endpoint in db.find("endpoint"):
            if self is REGIONS and endpoint["region_id"] == doc["id"]:
                raise Refusal(
                    403, f"Unable to delete region {doc['id']} because it has associated endpoints."
                )
            if endpoint["service_id"] == doc["id"]:
                db.remove(endpoint)
        db.remove(doc)


REGIONS: CatalogEntry = CatalogEntry(
    "region", {"id": fixed(s.NAME), "description": Field(s.NOTE, ""), "parent_region_id": Field(s.NOTE, None)}
)
SERVICES: CatalogEntry = CatalogEntry(
    "catalog service", {"type": Field(s.NAME, REQUIRED), "name": Field(s.NAME, ""), "enabled": _ENABLED}
)
ENDPOINTS: CatalogEntry = CatalogEntry(
    "endpoint",
    {
        "service_id": Field(s.NAME, REQUIRED),
        "interface": Field(s.one_of("public", "internal", "admin"), REQUIRED),
        "url": Field(s.text(225, 1, r"[a-zA-Z][a-zA-Z0-9+.-]*:.+"), REQUIRED),
        "region_id": Field(s.NAME, None),
        "enabled": _ENABLED,
    },
)

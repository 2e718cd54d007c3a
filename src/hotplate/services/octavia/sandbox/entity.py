"""What a load balancer and its parts share: each change holds the whole balancer until it is done."""

from collections.abc import Callable

from hotplate.sandbox import paging, work
from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import BY_KIND, Collection, Field
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, stamp
from . import OCTAVIA

_COMMON = {
    "name": Field(s.TEXT, ""),
    "admin_state_up": Field(s.boolean, True),
    "tags": Field(s.list_of(s.TEXT), []),
    "project_id": Field(s.TEXT, put=False),
}
DESCRIBED = {"description": Field(s.TEXT, "")}
PARTS = ("listener", "pool", "member", "healthmonitor", "l7policy", "l7rule")


def invalid(reason: str) -> Refusal:
    return Refusal(400, f"Validation failure: {reason}")


def references(docs: list[Doc]) -> list[Doc]:
    return [{"id": doc["id"]} for doc in docs]


class Entity(Collection):
    api = OCTAVIA
    path = ""
    computed = {"operating_status": "OFFLINE", "provisioning_status": "PENDING_CREATE"}
    null_is_default = takes_fields = True
    owner_keys = ("project_id", "tenant_id")
    times, time_suffix = ("created_at", "updated_at"), ""
    statuses = {"foreign": 403}

    def __init__(self) -> None:
        self.key, self.path = self.key or self.kind, self.path or f"{self.kind}s"
        self.quota = self.kind
        self.fields = {**_COMMON, **self.fields}
        self.filters = ("id", *(self.fields.keys() - {"tags", "loadbalancer_id"}), *self.computed)
        super().__init__()
        self.route(f"lbaas/{self.path}")

    def attach(self, call: Call, doc: Doc) -> str:
        """Check a new object's place, and give the id of its load balancer."""
        raise NotImplementedError

    def prepare(self, call: Call, doc: Doc) -> None:
        doc["_balancer"] = self.attach(call, doc)
        if doc["_balancer"] != doc["id"]:
            doc |= dict.fromkeys(("_project", *self.owner_keys), _mutable(call.db, doc)["project_id"])
            doc.update(_follows=["loadbalancer", doc["_balancer"]], _keys=[doc["_balancer"]])

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        _mutable(call.db, doc)
        doc.update(given)

    def release(self, call: Call, doc: Doc) -> None:
        if not (self.kind == "loadbalancer" and doc["provisioning_status"] == "ERROR"):
            _mutable(call.db, doc)

    def begin(self, db: Store, action: str, doc: Doc) -> None:
        balancer = db.one("loadbalancer", doc["_balancer"])
        balancer["provisioning_status"] = "PENDING_UPDATE"
        doc["provisioning_status"] = f"PENDING_{action.upper()}"
        db.put(doc)
        work.begin(db, balancer, "balance", kind=self.kind, object_id=doc["id"])

    def selector(self, call: Call) -> Callable[[Doc], bool]:
        selected, balancer = (
            super().selector(call),
            call.arg("loadbalancer_id") or call.arg("load_balancer_id"),
        )
        return lambda doc: (
            selected(doc) and balancer in ("", doc["_balancer"]) and paging.has_tags(call, doc["tags"])
        )

    def list_page(self, call: Call, *parents: str) -> Doc:
        return {f"{self.plural}_links": [], **super().list_page(call, *parents)}


def _mutable(db: Store, doc: Doc) -> Doc:
    balancer = db.one("loadbalancer", doc["_balancer"])
    if (status := balancer["provisioning_status"]) == "ACTIVE":
        return balancer
    if balancer["id"] == doc["id"]:
        raise Refusal(409, f"Invalid state {status} of loadbalancer resource {balancer['id']}")
    raise Refusal(409, f"Load Balancer {balancer['id']} is immutable and cannot be updated.")


@work.step("balance each")
def _all_done(db: Store, balancer: Doc, kind: str, object_ids: list[str]) -> None:
    for object_id in object_ids:
        _done(db, balancer, kind, object_id)


@work.step("balance")
def _done(db: Store, balancer: Doc, kind: str, object_id: str) -> None:
    doc = db.one(kind, object_id)
    deleting = doc["provisioning_status"] == "PENDING_DELETE"
    failed = work.planned_failure(db, "balancer", doc["name"])
    balancer.update(provisioning_status="ACTIVE", updated_at=stamp(""))
    doc.update(provisioning_status="ERROR" if failed else "ACTIVE", updated_at=stamp(""))
    db.put(balancer)
    db.put(doc)
    if not failed:
        (BY_KIND[kind].remove if deleting else BY_KIND[kind].finish)(db, doc)

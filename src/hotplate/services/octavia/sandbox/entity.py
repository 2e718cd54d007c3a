"""What a load balancer and its parts share: each change holds the whole balancer until it is done."""

import copy
from collections.abc import Mapping
from typing import Any

from hotplate.sandbox import checks as c
from hotplate.sandbox import paging, work
from hotplate.sandbox.apis import OCTAVIA
from hotplate.sandbox.store import Doc, Store, shown
from hotplate.sandbox.web import Call, Refusal, Reply, new_id, stamp

REQUIRED: Any = object()
Spec = tuple[c.Check, Any]  # a check, and the default
_COMMON: dict[str, Spec] = {
    "name": (c.TEXT, ""),
    "admin_state_up": (c.boolean, True),
    "tags": (c.list_of(c.TEXT), []),
}
DESCRIBED: dict[str, Spec] = {"description": (c.TEXT, "")}
ENTITIES: dict[str, "Entity"] = {}


def invalid(reason: str) -> Refusal:
    return Refusal(400, f"Validation failure: {reason}")


def references(docs: list[Doc]) -> list[Doc]:
    return [{"id": doc["id"]} for doc in docs]


class Entity:
    kind: str
    title: str
    path = ""
    fixed: Mapping[str, Spec]
    editable: Mapping[str, Spec]
    inputs: tuple[str, ...] = ()  # fields that are taken but not shown

    def __init__(self) -> None:
        self.editable = {**_COMMON, **self.editable}
        ENTITIES[self.kind] = self
        for path in (f"/lbaas/{self.path or self.kind + 's'}", f"/{self.path or self.kind + 's'}"):
            OCTAVIA.on("POST", path)(self._create)
            OCTAVIA.on("GET", path)(self._list)
            OCTAVIA.on("GET PUT DELETE", path + "/{}")(self._one)

    def attach(self, call: Call, doc: Doc, *parents: str) -> str:
        """Check a new object's place, and give the id of its load balancer."""
        raise NotImplementedError

    def check(self, call: Call, doc: Doc) -> None:
        """Check an object that is new or changed."""

    def derived(self, db: Store, doc: Doc) -> Doc:
        return {}

    def before_delete(self, call: Call, doc: Doc) -> None:
        pass

    def finish(self, db: Store, doc: Doc) -> None:
        """A create or an update is done."""

    def remove(self, db: Store, doc: Doc) -> None:
        db.remove(doc)

    def need(self, call: Call, object_id: Any) -> Doc:
        doc = call.db.get(self.kind, object_id)
        if doc and not call.owns(doc):
            raise Refusal(403, "Policy does not allow this request to be performed.")
        if not doc or not (doc := work.look(call.db, doc) if call.method == "GET" else doc):
            raise Refusal(404, f"{self.title} {object_id} not found.")
        return doc

    def view(self, call: Call, doc: Doc) -> Doc:
        full = {**shown(doc), **self.derived(call.db, doc)}
        wanted = call.query.get("fields", full)
        return {key: value for key, value in full.items() if key in wanted and key not in self.inputs}

    def _given(self, call: Call, specs: Mapping[str, Spec]) -> Doc:
        given = c.member(call, self.kind, c.exactly(dict))
        if unknown := given.keys() - specs.keys():
            raise Refusal(
                400, f"Unknown attribute for argument {self.kind}_.{self.kind}: {', '.join(sorted(unknown))}"
            )
        values = {}
        for name, (check, default) in specs.items():
            if given.get(name) is not None:
                values[name] = c.checked(name, given[name], check)
            elif call.method == "POST" and default is REQUIRED:
                raise Refusal(
                    400, f"Invalid input for field/attribute {name}. Value: 'None'. Mandatory field missing."
                )
            elif call.method == "POST" or (name in given and default is not REQUIRED):
                values[name] = copy.copy(default)
        return values

    def _create(self, call: Call, *parents: str) -> Reply:
        doc = self._given(call, {**self.fixed, **self.editable, "project_id": (c.TEXT, call.project)})
        if doc["project_id"] != call.project and not call.admin:
            raise Refusal(403, "Policy does not allow this request to be performed.")
        doc.update(id=new_id(), operating_status="OFFLINE", created_at=stamp(""), updated_at=None)
        doc["_balancer"] = self.attach(call, doc, *parents)
        if doc["_balancer"] != doc["id"]:
            doc["project_id"] = _mutable(call.db, doc)["project_id"]
            doc.update(_follows=["loadbalancer", doc["_balancer"]], _keys=[doc["_balancer"]])
        doc["tenant_id"] = doc["project_id"]
        self.check(call, call.db.add(self.kind, doc["project_id"], doc))
        _begin(call.db, doc, "PENDING_CREATE")
        return Reply(201, {self.kind: self.view(call, doc)})

    def _list(self, call: Call, *parents: str) -> Doc:
        db = call.db
        if parents:
            positions = db.select(self.kind, "_parent", [ENTITIES["pool"].need(call, parents[0])["id"]])
        elif "id" in call.query:
            positions = db.select(self.kind, "id", call.query["id"])
        else:
            positions = db.select(self.kind, None if call.admin else "_project", [call.project])
        names = {*self.fixed, *self.editable, "project_id", "provisioning_status", "operating_status"} - {
            "tags"
        }
        filters = {name: call.arg(name).lower() for name in call.query.keys() & names}
        balancer = call.arg("loadbalancer_id") or call.arg("load_balancer_id")
        filters.pop("loadbalancer_id", None)

        def keep(doc: Doc) -> bool:
            matches = all(str(doc[name]).lower() == value for name, value in filters.items())
            return (
                matches
                and call.owns(doc)
                and balancer in ("", doc["_balancer"])
                and paging.has_tags(call, doc["tags"])
            )

        found, following = paging.page(call, [self.kind], positions, keep)
        return {
            f"{self.kind}s_links": [],
            **paging.listing(f"{self.kind}s", [self.view(call, doc) for doc in found], following),
        }

    def _one(self, call: Call, *ids: str) -> Doc | None:
        doc = self.need(call, ids[-1])
        if ids[:-1] and doc["_parent"] != ids[0]:
            raise Refusal(404, f"{self.title} {ids[-1]} not found.")
        if call.method == "DELETE":
            self.before_delete(call, doc)
            if not (self.kind == "loadbalancer" and doc["provisioning_status"] == "ERROR"):
                _mutable(call.db, doc)
            _begin(call.db, doc, "PENDING_DELETE")
            return None
        if call.method == "PUT":
            given = self._given(call, self.editable)
            _mutable(call.db, doc)
            doc.update(given)
            self.check(call, doc)
            _begin(call.db, doc, "PENDING_UPDATE")
        return {self.kind: self.view(call, doc)}


def _mutable(db: Store, doc: Doc) -> Doc:
    balancer = db.one("loadbalancer", doc["_balancer"])
    if (status := balancer["provisioning_status"]) == "ACTIVE":
        return balancer
    if balancer["id"] == doc["id"]:
        raise Refusal(409, f"Invalid state {status} of loadbalancer resource {balancer['id']}")
    raise Refusal(409, f"Load Balancer {balancer['id']} is immutable and cannot be updated.")


def _begin(db: Store, doc: Doc, status: str) -> None:
    balancer = db.one("loadbalancer", doc["_balancer"])
    balancer["provisioning_status"] = "PENDING_UPDATE"
    doc["provisioning_status"] = status
    db.put(doc)
    work.begin(db, balancer, "balance", kind=doc["_kind"], object_id=doc["id"])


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
        (ENTITIES[kind].remove if deleting else ENTITIES[kind].finish)(db, doc)

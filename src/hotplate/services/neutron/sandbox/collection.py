"""What all of Neutron's collections share: fields, policy, bulk creates, filters, tags and revisions."""

from collections.abc import Callable
from typing import Any

from hotplate.sandbox import paging
from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import Collection, Field, fixed
from hotplate.sandbox.metadata import tags_after
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, stamp
from . import NEUTRON

MOST_TAGS = 50
NEEDY: list[str] = []  # the kinds that `refuse_if_needed` asks
_NOT_FILTERS = {"fields", "limit", "marker", "page_reverse", "sort_key", "sort_dir", "verbose"}
_NOT_FILTERS |= {"tags", "tags-any", "not-tags", "not-tags-any", "changed_since"}


def many(check: s.Check, *, put: bool = True) -> Field:
    return Field(lambda value: s.list_of(check, unique=True)([] if value is None else value), [], put=put)


NAME = Field(s.TEXT, "")
ADMIN_STATE = Field(s.boolean, True)


def bad(resource: str, reason: str) -> Refusal:
    return Refusal(400, f"Bad {resource} request: {reason}.", "BadRequest")


def invalid(reason: str) -> Refusal:
    return Refusal(400, f"Invalid input for operation: {reason}.", "InvalidInput")


def forbidden(rule: str) -> Refusal:
    return Refusal(403, f"{rule} is disallowed by policy", "PolicyNotAuthorized")


def is_granted(call: Call, doc: Doc, *actions: str) -> bool:
    """Whether an RBAC policy lets the caller's project use it in one of these ways. A subnet goes with its network."""
    shared = doc["network_id"] if doc["_kind"] == "subnet" else doc["id"]
    keys = (f"{shared} access_as_{action} {target}" for action in actions for target in (call.project, "*"))
    return bool(call.db.select("rbac_policy", "_keys", keys))


def refuse_if_needed(db: Store, word: str, fault: str) -> None:
    """Objects of any kind list in `_keys`, as `needs WORD`, what must not go while they stay."""
    for kind in NEEDY:
        if user := db.first(kind, "_keys", f"needs {word}"):
            raise Refusal(409, f"{word} is in use by {kind} {user['id']}.", fault)


def needs(*words: str | None) -> list[str]:
    return [f"needs {word}" for word in words if word]


def touch(db: Store, doc: Doc, **changes: Any) -> None:
    doc.update(changes, updated_at=stamp(), revision_number=doc["revision_number"] + 1)
    db.put(doc)


class Resource(Collection):
    api = NEUTRON
    path = ""
    owner_keys: tuple[str, ...] = ("project_id", "tenant_id")
    times, time_suffix = ("created_at", "updated_at"), "Z"
    statuses, takes_fields = {"quota": 409}, True
    faults = {"missing": "{title}NotFound", "quota": "OverQuota", "forbidden": "PolicyNotAuthorized"}
    pages = paging.Style(size=10**9, most=10**9, bad_marker=404)
    counted = True  # against a quota of the kind's name
    shareable = False  # by an RBAC policy
    needy = False  # it says with `needs` what it keeps from being deleted
    bare = False  # it shows no times, tags or revision

    def __init__(self) -> None:
        self.key, self.quota = self.kind, self.kind if self.counted else ""
        self.path = self.path or f"{self.kind}s".replace("_", "-")
        self.fields = {"description": NAME, **dict.fromkeys(self.owner_keys, fixed(s.TEXT)), **self.fields}
        self.computed = {"revision_number": 1, "tags": [], **self.computed}
        super().__init__()
        NEEDY.extend([self.kind] * self.needy)
        for path in {self.path, self.plural}:
            NEUTRON.on("GET PUT POST DELETE", f"{path}/{{}}/tags")(self._tags)
            NEUTRON.on("GET PUT DELETE", f"{path}/{{}}/tags/{{}}")(self._tag)

    def visible(self, call: Call, doc: Doc) -> bool:
        return super().visible(call, doc) or (self.shareable and is_granted(call, doc, "shared", "external"))

    def candidates(self, call: Call) -> list[int]:
        is_granted_any = self.shareable and call.db.select(
            "rbac_policy", "_keys", [call.project, "*"], most=1
        )
        return call.db.select(self.kind) if is_granted_any else super().candidates(call)

    def view(self, call: Call, doc: Doc) -> Doc:
        view = super().view(call, doc)
        for key, action in (("shared", "shared"), ("router:external", "external")) if self.shareable else ():
            if view.get(key) is False and is_granted(call, doc, action):
                view[key] = True
        standard = (*self.times, "tags", "revision_number") if self.bare else ()
        return {key: value for key, value in view.items() if key not in standard}

    def release(self, call: Call, doc: Doc) -> None:
        refuse_if_needed(call.db, doc["id"], f"{self.title}InUse")

    def remove(self, db: Store, doc: Doc) -> None:
        db.remove(*db.find("rbac_policy", "_parent", doc["id"]) if self.shareable else ())
        super().remove(db, doc)

    def own(self, call: Call, *ids: str) -> Doc:
        doc = super().own(call, *ids)
        wanted = call.headers.get("if-match", "").partition("revision_number=")[2]
        if wanted and wanted != str(doc["revision_number"]):
            message = f"Constrained to {wanted}, but current revision is {doc['revision_number']}"
            raise Refusal(412, message, "RevisionNumberConstraintFailed")
        return doc

    def checked(self, call: Call, sent: Any, action: str) -> Doc:
        given = super().checked(call, sent, action)
        if (
            not call.admin
            and (given.get("project_id") or given.get("tenant_id") or call.project) != call.project
        ):
            raise Refusal(400, "Specifying another 'project_id' or 'tenant_id' requires admin privileges")
        return given

    def make(self, call: Call, sent: Any, /, **own: Any) -> Doc:
        return super().make(call, sent, tags=[], updated_at=stamp(), **own)

    def make_many(self, call: Call, items: list[Any]) -> list[Doc]:
        return [self.make(call, item) for item in items]

    def touch(self, db: Store, doc: Doc) -> None:
        touch(db, doc)

    def post(self, call: Call, *parents: str) -> Reply:
        sent = call.json()
        if not isinstance(sent, dict) or not isinstance(sent.get(self.plural), list):
            return super().post(call, *parents)
        if not sent[self.plural]:
            raise Refusal(400, "Resources required")
        items = [item.get(self.kind, item) if isinstance(item, dict) else item for item in sent[self.plural]]
        return Reply(201, {self.plural: [self.view(call, doc) for doc in self.make_many(call, items)]})

    def selector(self, call: Call) -> Callable[[Doc], bool]:
        if unknown := sorted(call.query.keys() - _NOT_FILTERS - self.known):
            raise Refusal(400, f"{unknown} is invalid attribute for filtering")
        selected = super().selector(call)
        return lambda doc: selected(doc) and paging.has_tags(call, doc["tags"])

    def matches(self, value: Any, wanted: set[str]) -> bool:
        if isinstance(value, list) and value and isinstance(value[0], dict):  # as in fixed_ips=subnet_id=ID
            keys = {term.partition("=")[0] for term in wanted}
            return any(all(f"{key}={entry.get(key)}".lower() in wanted for key in keys) for entry in value)
        return super().matches(value, wanted)

    def _tags(self, call: Call, object_id: str) -> Reply:
        if call.method == "GET":
            return Reply(200, {"tags": self.need(call, object_id)["tags"]})
        doc = self.own(call, object_id)
        if call.method == "DELETE":
            touch(call.db, doc, tags=[])
            return Reply(204)
        tags = s.member(call, "tags", s.list_of(s.TEXT, MOST_TAGS, unique=True))
        touch(call.db, doc, tags=sorted({*tags, *(doc["tags"] if call.method == "POST" else ())}))
        return Reply(200, {"tags": doc["tags"]})

    def _tag(self, call: Call, object_id: str, tag: str) -> Reply:
        doc = (self.need if call.method == "GET" else self.own)(call, object_id)
        tags = tags_after(call, doc["tags"], s.checked("tag", tag, s.TEXT))
        if call.method != "GET":
            touch(call.db, doc, tags=tags)
        return Reply(201 if call.method == "PUT" else 204)

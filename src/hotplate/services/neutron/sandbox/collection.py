"""What all of Neutron's collections share: fields, policy, bulk creates, filters, tags and revisions."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hotplate.sandbox import checks as c
from hotplate.sandbox import paging, quotas, work
from hotplate.sandbox.apis import NEUTRON
from hotplate.sandbox.store import EVERYONE, Doc, Store, shown
from hotplate.sandbox.web import Call, Caller, Refusal, Reply, new_id, stamp

REQUIRED: Any = object()
UNSET: Any = object()  # left out of the document, for `prepare` to decide
MOST_TAGS = 50
_NOT_FILTERS = {"fields", "limit", "marker", "page_reverse", "sort_key", "sort_dir", "verbose"}
_NOT_FILTERS |= {"tags", "tags-any", "not-tags", "not-tags-any", "changed_since"}
_STANDARD = ("id", "created_at", "updated_at", "revision_number", "tags")
_SELECTIVE = ("id", "device_id", "port_id", "floating_ip_address", "mac_address", "security_group_id", "name")


@dataclass(frozen=True)
class Field:
    check: c.Check
    default: Any = UNSET
    post: bool = True
    put: bool = True
    admin: bool = False  # only an administrator may give a value other than the default
    private: bool = False  # only an administrator sees it


def fixed(check: c.Check, default: Any = UNSET) -> Field:
    return Field(check, default, put=False)


def many(check: c.Check, *, put: bool = True) -> Field:
    return Field(lambda value: c.list_of(check, unique=True)([] if value is None else value), [], put=put)


NAME = Field(c.TEXT, "")
ADMIN_STATE = Field(c.boolean, True)


def bad(resource: str, reason: str) -> Refusal:
    return Refusal(400, f"Bad {resource} request: {reason}.", "BadRequest")


def invalid(reason: str) -> Refusal:
    return Refusal(400, f"Invalid input for operation: {reason}.", "InvalidInput")


def forbidden(rule: str) -> Refusal:
    return Refusal(403, f"{rule} is disallowed by policy", "PolicyNotAuthorized")


def acting_for(db: Store, project: str, *, admin: bool = True) -> Call:
    """For what another service asks of Neutron."""
    return Call(db, caller=Caller(project=project, roles=("admin",) if admin else ("member",)))


def touch(db: Store, doc: Doc, **changes: Any) -> None:
    doc.update(changes, updated_at=stamp(), revision_number=doc["revision_number"] + 1)
    db.put(doc)


class Collection:
    kind: str
    title: str  # as in the names of its errors
    fields: Mapping[str, Field]
    computed: Doc = {}  # read-only fields, with their first values
    path = ""
    plural = ""
    counted = True  # against a quota of the kind's name
    largest_page = 10**9

    def __init__(self) -> None:
        self.plural = self.plural or f"{self.kind}s"
        self.path = self.path or self.plural.replace("_", "-")
        owner = fixed(c.TEXT)
        self.fields = {
            "description": Field(c.TEXT, ""),
            "project_id": owner,
            "tenant_id": owner,
            **self.fields,
        }
        NEUTRON.on("POST", self.path)(self._post)
        NEUTRON.on("GET", self.path)(self._list)
        NEUTRON.on("GET", f"{self.path}/{{}}")(self._show)
        NEUTRON.on("PUT", f"{self.path}/{{}}")(self._put)
        NEUTRON.on("DELETE", f"{self.path}/{{}}")(self._delete)
        for path in {self.path, self.plural}:
            NEUTRON.on("GET PUT POST DELETE", f"{path}/{{}}/tags")(self._tags)
            NEUTRON.on("GET PUT DELETE", f"{path}/{{}}/tags/{{}}")(self._tag)

    def prepare(self, call: Call, doc: Doc) -> None:
        """Check and complete a new object."""

    def created(self, call: Call, doc: Doc) -> None:
        """Make what comes with a new object."""

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        doc.update(given)

    def release(self, call: Call, doc: Doc) -> None:
        """Refuse a delete, or remove what goes with the object."""

    def derived(self, call: Call, doc: Doc) -> Doc:
        return {}

    def visible(self, call: Call, doc: Doc) -> bool:
        return call.owns(doc) or bool(doc.get("_public"))

    def need(self, call: Call, object_id: str) -> Doc:
        doc = call.db.get(self.kind, object_id)
        if not doc or not self.visible(call, doc):
            raise self.missing(object_id)
        return doc

    def missing(self, object_id: str) -> Refusal:
        return Refusal(404, f"{self.title} {object_id} could not be found.", f"{self.title}NotFound")

    def own(self, call: Call, object_id: str, action: str = "update") -> Doc:
        doc = self.need(call, object_id)
        if not call.owns(doc):
            raise forbidden(f"rule:{action}_{self.kind}")
        wanted = call.headers.get("if-match", "").partition("revision_number=")[2]
        if wanted and wanted != str(doc["revision_number"]):
            message = f"Constrained to {wanted}, but current revision is {doc['revision_number']}"
            raise Refusal(412, message, "RevisionNumberConstraintFailed")
        return doc

    def view(self, call: Call, doc: Doc) -> Doc:
        full = {**shown(doc), **self.derived(call, doc)}
        if not call.admin:
            full = {
                key: value
                for key, value in full.items()
                if not (key in self.fields and self.fields[key].private)
            }
        wanted = call.query.get("fields")
        return {key: value for key, value in full.items() if key in wanted} if wanted else full

    def make(self, call: Call, given: Any, **own: Any) -> Doc:
        """`own` is for fields that no request can set."""
        given = self._checked(call, given, "create")
        project = given.get("project_id") or given.get("tenant_id") or call.project
        if project != call.project and not call.admin:
            raise Refusal(
                400,
                "Specifying 'project_id' or 'tenant_id' other than the authenticated project in request requires admin or advsvc privileges",
            )
        defaults = {name: field.default for name, field in self.fields.items() if field.default is not UNSET}
        doc = {
            "id": new_id(),
            **copy.deepcopy({**self.computed, **{k: v for k, v in defaults.items() if v is not REQUIRED}}),
            **given,
            "project_id": project,
            "tenant_id": project,
            "tags": [],
            "revision_number": 1,
            "created_at": stamp(),
            "updated_at": stamp(),
            "_usage": {self.kind: int(self.counted)},
            **own,
        }
        if quotas.exceeded(call.db, doc["project_id"], doc["_usage"]):
            raise Refusal(409, f"Quota exceeded for resources: ['{self.kind}'].", "OverQuota")
        self.prepare(call, doc)
        call.db.add(self.kind, doc["project_id"], doc)
        self.created(call, doc)
        return doc

    def make_many(self, call: Call, items: list[Any]) -> list[Doc]:
        return [self.make(call, item) for item in items]

    def drop(self, call: Call, doc: Doc) -> None:
        self.release(call, doc)
        call.db.remove(doc)

    def _checked(self, call: Call, given: Any, action: str) -> Doc:
        if not isinstance(given, dict):
            raise Refusal(400, f"Unable to find '{self.kind}' in request body")
        if unknown := [name for name in given if name not in {*self.fields, *self.computed, *_STANDARD}]:
            raise Refusal(400, f"Unrecognized attribute(s) '{', '.join(unknown)}'")
        for name, known in self.fields.items():
            if action == "create" and known.default is REQUIRED and name not in given:
                raise Refusal(400, f"Failed to parse request. Required attribute '{name}' not specified")
        values = {}
        for name, value in given.items():
            field = self.fields.get(name)
            if action == "create" and not (field and field.post):
                raise Refusal(400, f"Attribute '{name}' not allowed in POST")
            if not field or (action == "update" and not field.put):
                raise Refusal(400, f"Cannot update read-only attribute {name}")
            try:
                values[name] = field.check(value)
            except ValueError as error:
                raise Refusal(400, f"Invalid input for {name}. Reason: {error}.") from None
            if field.admin and not call.admin and (action == "update" or values[name] != field.default):
                raise forbidden(f"(rule:{action}_{self.kind} and rule:{action}_{self.kind}:{name})")
        return values

    def _post(self, call: Call) -> Reply:
        sent = c.checked("body", call.json(), c.exactly(dict))
        if not isinstance(sent.get(self.plural), list):
            return Reply(201, {self.kind: self.view(call, self.make(call, sent.get(self.kind)))})
        if not sent[self.plural]:
            raise Refusal(400, "Resources required")
        items = [item.get(self.kind, item) if isinstance(item, dict) else item for item in sent[self.plural]]
        return Reply(201, {self.plural: [self.view(call, doc) for doc in self.make_many(call, items)]})

    def _show(self, call: Call, object_id: str) -> Doc:
        if not (doc := work.look(call.db, self.need(call, object_id))):
            raise self.missing(object_id)
        return {self.kind: self.view(call, doc)}

    def _put(self, call: Call, object_id: str) -> Doc:
        sent = c.checked("body", call.json(), c.exactly(dict)).get(self.kind)
        doc = self.own(call, object_id)
        self.change(call, doc, self._checked(call, sent, "update"))
        touch(call.db, doc)
        return {self.kind: self.view(call, doc)}

    def _delete(self, call: Call, object_id: str) -> None:
        self.drop(call, self.own(call, object_id, "delete"))

    def candidates(self, call: Call) -> list[int]:
        """Through the narrowest index that the filters allow."""
        for name in (*_SELECTIVE, "description", "network_id"):
            if name in call.query and all(call.query[name]):
                return call.db.select(self.kind, name, call.query[name])
        if projects := call.query.get("project_id") or call.query.get("tenant_id"):
            return call.db.select(self.kind, "_project", projects)
        return call.db.select(self.kind, None if call.admin else "_project", [call.project, EVERYONE])

    def _list(self, call: Call) -> Doc:
        filters = {
            name: {value.lower() for value in call.query[name]} for name in call.query.keys() - _NOT_FILTERS
        }
        if unknown := sorted(filters.keys() - {*self.fields, *self.computed, *_STANDARD}):
            raise Refusal(400, f"{unknown} is invalid attribute for filtering")

        def keep(doc: Doc) -> bool:
            return (
                self.visible(call, doc)
                and all(_matches(doc.get(name), wanted) for name, wanted in filters.items())
                and paging.has_tags(call, doc["tags"])
            )

        most = self.largest_page
        found, following = paging.page(
            call, [self.kind], self.candidates(call), keep, size=most, most=most, bad_marker=404
        )
        return paging.listing(self.plural, [self.view(call, doc) for doc in found], following)

    def _tags(self, call: Call, object_id: str) -> Reply:
        if call.method == "GET":
            return Reply(200, {"tags": self.need(call, object_id)["tags"]})
        doc = self.own(call, object_id)
        if call.method == "DELETE":
            touch(call.db, doc, tags=[])
            return Reply(204)
        tags = c.member(call, "tags", c.list_of(c.TEXT, MOST_TAGS, unique=True))
        touch(call.db, doc, tags=sorted({*tags, *(doc["tags"] if call.method == "POST" else ())}))
        return Reply(200, {"tags": doc["tags"]})

    def _tag(self, call: Call, object_id: str, tag: str) -> Reply:
        doc = (self.need if call.method == "GET" else self.own)(call, object_id)
        if call.method == "PUT":
            touch(call.db, doc, tags=sorted({*doc["tags"], c.checked("tag", tag, c.TEXT)}))
            return Reply(201)
        if tag not in doc["tags"]:
            raise Refusal(404, f"Tag {tag} could not be found.", "TagNotFound")
        if call.method == "DELETE":
            touch(call.db, doc, tags=[other for other in doc["tags"] if other != tag])
        return Reply(204)


def _matches(value: Any, wanted: set[str]) -> bool:
    if isinstance(value, list) and value and isinstance(value[0], dict):  # as in fixed_ips=subnet_id=ID
        keys = {term.partition("=")[0] for term in wanted}
        return any(all(f"{key}={entry.get(key)}".lower() in wanted for key in keys) for entry in value)
    return any(str(item).lower() in wanted for item in (value if isinstance(value, list) else [value]))

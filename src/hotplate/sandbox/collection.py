"""A REST collection as a declaration: subclass, set the options, and make one instance to add its routes."""

import copy
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from hotplate.model.classes import dataclass
from . import paging, quotas, work
from . import schema as s
from .api import Api
from .store import EVERYONE, Doc, Store, shown
from .web import Call, Refusal, Reply, new_id, stamp

REQUIRED: Any = object()
UNSET: Any = object()  # left out of the document, for `prepare` to decide
SUCCESSES = {"create": 201, "show": 200, "update": 200, "delete": 204}
# "foreign" is for an object that the caller may not see.
PROBLEMS = {"invalid": 400, "forbidden": 403, "quota": 403, "missing": 404, "foreign": 404, "duplicate": 409}
BY_KIND: dict[str, "Collection"] = {}


@dataclass(frozen=True)
class Field:
    check: s.Check
    default: Any = UNSET
    post: bool = True
    put: bool = True
    admin: bool = False  # only an administrator may give a value other than the default
    private: bool = False  # only an administrator sees it
    hidden: bool = False  # nobody sees it
    versions: range = range(1000)  # the microversions that take it


def fixed(check: s.Check, default: Any = UNSET) -> Field:
    return Field(check, default, put=False)


class Collection:
    api: Api
    path: str  # with `{}` for the parent's id
    parent: "Collection | None" = None
    parent_key = ""  # the field that shows the parent's id
    key = ""  # wraps one object in requests and replies; without it they are bare
    plural = ""  # wraps a list; by default the end of the path
    kind = ""  # in the file, so unique among all services and never renamed; by default it is made so
    title = "Resource"  # in errors

    fields: Mapping[str, Field] = {}
    computed: Doc = {}  # read-only fields, with their first values
    others = False  # fields that are not declared are kept rather than refused
    null_is_default = False
    unique: tuple[str, ...] = ()  # together; add "_project" or "_parent" to narrow where
    ref_key = ""  # shows the object's URL under this key, in place of its id
    times: tuple[str, ...] = ()  # the keys for when it was made and last changed
    time_suffix = ".000000"
    quota = ""  # the name in the Api's quotas that each object counts against

    owned = True  # by a project
    owner_keys: tuple[str, ...] = ()  # the fields that show the project
    admin_only: tuple[str, ...] = ()  # of create, list, show, update and delete

    update_method = "PUT"  # or PATCH, or none
    statuses: Mapping[str, int] = {}  # where they differ from SUCCESSES and PROBLEMS
    faults: Mapping[str, str] = {}  # the service's names for PROBLEMS
    pending: Mapping[str, Doc] = {}  # for each action that takes time, what the object shows meanwhile
    settled: Doc = {}  # and what it shows afterwards

    filters: tuple[str, ...] | None = None  # by default, every field
    wildcard = ""  # stands for any text in a filter
    pages = paging.Style()
    total = ""  # where a list says how many match, such as "metadata.total_count"
    detail = False  # the list is at /detail too
    takes_fields = False  # `fields` in a query chooses what is shown

    made_up: tuple[str, Doc] | None = None  # its kind as templates know it, and a request that makes one up

    def __init__(self) -> None:
        self.plural = self.plural or self.path.rpartition("/")[2].removeprefix("os-").replace("-", "_")
        self.kind = self.kind or f"{self.api.name} {self.plural}"
        self.statuses = {**SUCCESSES, **PROBLEMS, **self.statuses}
        self.known = {"id", *self.fields, *self.computed, *self.times, *self.owner_keys}
        BY_KIND[self.kind] = self
        self.route(self.path)
        if self.made_up:
            self.api.invents(self.made_up[0], self.kind)(partial(self._invent, self.made_up[1]))

    def prepare(self, call: Call, doc: Doc) -> None:
        """Check and complete a new object."""

    def created(self, call: Call, doc: Doc) -> None:
        """Make what comes with a new object."""

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        doc.update(given)

    def check(self, call: Call, doc: Doc) -> None:
        """Check an object that is new or changed."""

    def release(self, call: Call, doc: Doc) -> None:
        """Refuse a delete, or let go of what the object holds."""

    def finish(self, db: Store, doc: Doc) -> None:
        """A create or an update that took time is done."""

    def remove(self, db: Store, doc: Doc) -> None:
        for inner in BY_KIND.values():
            for child in db.find(inner.kind, "_parent", doc["id"]) if inner.parent is self else ():
                inner.remove(db, child)
        db.remove(doc)

    def derived(self, call: Call, doc: Doc) -> Doc:
        """What is shown but not stored."""
        return {}

    def visible(self, call: Call, doc: Doc) -> bool:
        return not self.owned or call.owns(doc) or bool(doc.get("_public"))

    def lists_everyone(self, call: Call) -> bool:
        return call.admin

    def allow(self, call: Call, action: str, *ids: str) -> None:
        if action in self.admin_only and not call.admin:
            raise self.refusal("forbidden", f"Policy doesn't allow {action}_{self.kind} to be performed.")

    def refusal(self, problem: str, message: str) -> Refusal:
        return Refusal(self.statuses[problem], message, self.faults.get(problem, "").format(title=self.title))

    def missing(self, object_id: Any, problem: str = "missing") -> Refusal:
        problem = "missing" if self.statuses[problem] == 404 else problem
        return self.refusal(problem, f"{self.title} {object_id} could not be found.")

    def need(self, call: Call, *ids: Any) -> Doc:
        """By its id, which may follow those of its parents."""
        parent = self._parent(call, ids[:-1])
        doc = call.db.get(self.kind, ids[-1])
        if not doc or (parent and doc["_parent"] != parent["id"]):
            raise self.missing(ids[-1])
        if not self.visible(call, doc):
            raise self.missing(ids[-1], "foreign")
        return doc

    def referred(self, call: Call, object_id: Any, status: int = 400) -> Doc:
        """An object that a request for something else names. `status` is for when there is none."""
        doc = call.db.get(self.kind, object_id)
        if not doc or not self.visible(call, doc):
            raise Refusal(status, f"{self.title} {object_id} could not be found.")
        return doc

    def own(self, call: Call, *ids: str) -> Doc:
        """An object that the caller may change."""
        doc = self.need(call, *ids)
        if self.owned and not call.owns(doc):
            raise self.refusal("forbidden", f"Changing {self.title} {ids[-1]} is disallowed by policy.")
        return doc

    def url(self, call: Call, doc: Doc) -> str:
        if not self.parent:
            return call.url(self.path, doc["id"])
        above = self.parent.url(call, call.db.one(self.parent.kind, doc["_parent"]))
        return f"{above}{self.path.rpartition('{}')[2]}/{doc['id']}"

    def view(self, call: Call, doc: Doc) -> Doc:
        full = {**shown(doc), **self.derived(call, doc)}
        for name, field in self.fields.items():
            if field.hidden or (field.private and not call.admin):
                full.pop(name, None)
        if self.ref_key:
            del full["id"]
            full[self.ref_key] = self.url(call, doc)
        wanted = call.query.get("fields") if self.takes_fields else None
        return {key: value for key, value in full.items() if key in wanted} if wanted else full

    def reply(self, call: Call, action: str, doc: Doc) -> Reply:
        if action == "delete":
            return Reply(self.statuses[action])
        view = self.view(call, doc)
        return Reply(self.statuses[action], {self.key: view} if self.key else view)

    def checked(self, call: Call, sent: Any, action: str) -> Doc:
        """The values that a request gives, as they are stored."""
        if not isinstance(sent, dict):
            raise self.refusal("invalid", f"Unable to find '{self.key or self.title}' in request body")
        values: Doc = {}
        creating = action == "create"
        for name, value in sent.items():
            if not (field := self.fields.get(name)) and self.others:
                values |= {} if name in self.known else shown({name: value})
            elif not (field and call.version in field.versions and (field.post if creating else field.put)):
                raise self.refusal("invalid", f"Attribute '{name}' is unrecognized or read-only")
            elif value is None and self.null_is_default:
                values |= {} if field.default in (REQUIRED, UNSET) else {name: copy.copy(field.default)}
            else:
                try:
                    values[name] = field.check(value)
                except s.INVALID as error:
                    raise self.refusal("invalid", f"Invalid input for {name}. Reason: {error}.") from None
                if field.admin and not call.admin and not (creating and values[name] == field.default):
                    raise self.refusal(
                        "forbidden", f"rule:{action}_{self.kind}:{name} is disallowed by policy"
                    )
        for name, field in self.fields.items() if creating else ():
            if field.default is REQUIRED and name not in values and call.version in field.versions:
                raise self.refusal("invalid", f"Required attribute '{name}' not specified")
        return values

    def make(self, call: Call, sent: Any, /, **own: Any) -> Doc:
        """`own` is for fields that no request can set."""
        given = self.checked(call, sent, "create")
        project = next(filter(None, map(given.get, self.owner_keys)), call.project)
        if project != call.project and not call.admin:
            raise self.refusal("forbidden", "Only an administrator may name another project.")
        project = own.get("_project", project)
        defaults = {name: field.default for name, field in self.fields.items()} | self.computed
        doc = {
            "id": new_id(),
            **copy.deepcopy(
                {name: value for name, value in defaults.items() if value not in (REQUIRED, UNSET)}
            ),
            **given,
            **dict.fromkeys(self.owner_keys, project),
            **dict(zip(self.times, (stamp(self.time_suffix), None), strict=False)),
            "_project": project if self.owned else None,
            "_usage": {self.quota: 1} if self.quota else {},
            **own,
        }
        if doc["_usage"] and quotas.exceeded(call.db, project, doc["_usage"]):
            raise self.refusal("quota", f"Quota exceeded for resources: ['{self.quota}'].")
        self.prepare(call, doc)
        self._admit(call, doc)
        call.db.add(self.kind, doc["_project"], doc)
        self.created(call, doc)
        self.begin(call.db, "create", doc)
        return doc

    def drop(self, call: Call, doc: Doc) -> None:
        self.release(call, doc)
        self.begin(call.db, "delete", doc)

    def touch(self, db: Store, doc: Doc) -> None:
        """Store a change."""
        doc.update(dict.fromkeys(self.times[1:], stamp(self.time_suffix)))
        db.put(doc)

    def begin(self, db: Store, action: str, doc: Doc) -> None:
        """Carry out an action that has been accepted, at once or in time."""
        if action == "update":
            self.touch(db, doc)
        if action in self.pending:
            # An update must not bring back what is being deleted.
            if not doc.get("_work", {}).get("arguments", {}).get("deleting"):
                doc.update(self.pending[action])
                work.begin(db, doc, "collection", deleting=action == "delete")
        elif action == "delete":
            self.remove(db, doc)

    def filtered_by(self, call: Call) -> dict[str, list[str]]:
        names = self.known - {"tags"} if self.filters is None else self.filters
        return {name: values for name, values in call.query.items() if name in names}

    def selector(self, call: Call) -> Callable[[Doc], bool]:
        """Tells which objects a list keeps."""
        wanted = {
            name: {value.lower() for value in values} for name, values in self.filtered_by(call).items()
        }
        return lambda doc: all(self.matches(doc.get(name), wanted[name]) for name in wanted)

    def matches(self, value: Any, wanted: set[str]) -> bool:
        texts = {str(item).lower() for item in (value if isinstance(value, list) else [value])}
        if not self.wildcard:
            return bool(texts & wanted)
        pattern = "|".join(".*".join(map(re.escape, term.split(self.wildcard))) for term in wanted)
        return any(re.fullmatch(pattern, text, re.DOTALL) for text in texts)

    def candidates(self, call: Call) -> list[int]:
        """Through the narrowest index that the filters allow."""
        filters = self.filtered_by(call)
        for name in ("id", *call.db.indexed, *self.owner_keys):
            values = filters.get(name, [""])
            if (
                name in self.known
                and all(values)
                and not (self.wildcard and self.wildcard in "".join(values))
            ):
                return call.db.select(self.kind, "_project" if name in self.owner_keys else name, values)
        everyone = not self.owned or self.lists_everyone(call)
        return call.db.select(self.kind, None if everyone else "_project", [call.project, EVERYONE])

    def listed(self, call: Call, doc: Doc) -> bool:
        other = self.owned and call.admin and doc["_project"] != call.project and not doc.get("_public")
        return self.lists_everyone(call) if other else self.visible(call, doc)

    def route(self, path: str) -> None:
        self.api.on("POST", path)(self.post)
        self.api.on("GET", path)(self.list_page)
        self.api.on(f"GET DELETE {self.update_method}", path + "/{}")(self._one)
        if self.detail:
            self.api.on("GET", path + "/detail")(self.list_page)

    def post(self, call: Call, *parents: str) -> Reply:
        self.allow(call, "create", *parents)
        own: Doc = {}
        if self.parent:
            parent = self.parent.own(call, *parents)
            own = {self.parent_key or "_parent": parent["id"], "_parent": parent["id"]}
            own |= {"_project": parent["_project"]} if self.parent.owned else {}
        return self.reply(call, "create", self.make(call, self._sent(call), **own))

    def list_page(self, call: Call, *parents: str) -> Doc:
        self.allow(call, "list", *parents)
        db, parent, selected = call.db, self._parent(call, parents), self.selector(call)
        positions = db.select(self.kind, "_parent", [parent["id"]]) if parent else self.candidates(call)

        def keep(doc: Doc) -> bool:
            return bool(parent or self.listed(call, doc)) and selected(doc)

        found, following = paging.page(call, [self.kind], positions, keep, self.pages)
        body = paging.listing(
            call, self.plural, [self.view(call, doc) for doc in found], following, self.pages
        )
        if self.total:
            outer, _, name = self.total.rpartition(".")
            count = sum(paging.is_shown(db, doc) and keep(doc) for seq in positions if (doc := db.load(seq)))
            (body.setdefault(outer, {}) if outer else body)[name] = count
        return body

    def _one(self, call: Call, *ids: str) -> Reply:
        action = {"GET": "show", "DELETE": "delete"}.get(call.method, "update")
        self.allow(call, action, *ids)
        if action == "show":
            if not (doc := work.look(call.db, self.need(call, *ids))):
                raise self.missing(ids[-1])
        elif action == "delete":
            self.drop(call, doc := self.own(call, *ids))
        else:
            doc = self.own(call, *ids)
            self.change(call, doc, self.checked(call, self._sent(call), action))
            self._admit(call, doc)
            self.begin(call.db, action, doc)
        return self.reply(call, action, doc)

    def _invent(self, request: Doc, call: Call, name: str, object_id: str) -> None:
        self.make(call, {**request, "name": name}, id=object_id, _made_up=True)

    def _parent(self, call: Call, ids: tuple[str, ...]) -> Doc | None:
        return self.parent.need(call, *ids) if self.parent and ids else None

    def _sent(self, call: Call) -> Any:
        sent = call.json()
        return sent.get(self.key) if self.key and isinstance(sent, dict) else sent

    def _admit(self, call: Call, doc: Doc) -> None:
        self.check(call, doc)
        if not self.unique:
            return
        index = next((name for name in self.unique if name in call.db.indexed and doc.get(name)), None)
        for other in call.db.find(self.kind, index, doc[index] if index else ""):
            same = all(str(other.get(name)).lower() == str(doc.get(name)).lower() for name in self.unique)
            if same and other["_seq"] != doc.get("_seq"):
                values = ", ".join(f"{name} {doc.get(name)}" for name in self.unique if name[0] != "_")
                raise self.refusal(
                    "duplicate", f"Duplicate entry: {self.title} with {values} already exists."
                )


@work.step("collection")
def _done(db: Store, doc: Doc, deleting: bool) -> None:
    collection = BY_KIND[doc["_kind"]]
    if deleting:
        collection.remove(db, doc)
    else:
        doc.update(collection.settled)
        collection.finish(db, doc)
        db.put(doc)

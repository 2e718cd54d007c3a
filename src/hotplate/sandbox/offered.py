"""What an administrator offers to every project or to some, such as sizes and types."""

from . import schema as s
from .collection import Collection
from .store import Doc
from .web import Call, Refusal, Reply, admin_only


class Offered(Collection):
    public_key = "is_public"
    project_word = "project"
    tells_access = False  # in the reply to a change of it
    computed = {"_access": []}
    owned, admin_only = False, ("create", "update", "delete")
    unique, filters = ("name",), ()
    statuses = {"create": 200, "delete": 202}

    def visible(self, call: Call, doc: Doc) -> bool:
        return call.admin or doc[self.public_key] or call.project in doc["_access"]

    def listed(self, call: Call, doc: Doc) -> bool:
        asked = call.arg("is_public", "true").lower() if call.admin else "true"
        if asked != "none" and s.checked("is_public", asked, s.boolean):
            return doc[self.public_key] or call.project in doc["_access"]
        return asked == "none" or not doc[self.public_key]

    def check_access(self, call: Call, doc: Doc, project: str, adding: bool) -> None:
        """Refuse a change to who may use it."""

    def route(self, path: str) -> None:
        super().route(path)
        self.api.on("GET", f"{path}/{{}}/os-{self.key.replace('_', '-')}-access")(self._list_access)
        self.api.on("POST", f"{path}/{{}}/action")(self._change_access)

    def _access(self, doc: Doc) -> Doc:
        entries = [{f"{self.key}_id": doc["id"], f"{self.project_word}_id": one} for one in doc["_access"]]
        return {f"{self.key}_access": entries}

    def _list_access(self, call: Call, object_id: str) -> Doc:
        admin_only(call, f"{self.key}_access")
        if (doc := self.need(call, object_id))[self.public_key]:
            raise Refusal(404, f"Access list not available for public {self.kind}s.")
        return self._access(doc)

    def _change_access(self, call: Call, object_id: str) -> Reply:
        action = s.action(call, [f"{verb}{self.project_word.title()}Access" for verb in ("add", "remove")])
        admin_only(call, f"{self.key}_access")
        doc, project = self.need(call, object_id), s.argument(call, action, self.project_word, s.NAME)
        self.check_access(call, doc, project, adding := action.startswith("add"))
        if adding == (project in doc["_access"]):
            problem, words = ("duplicate", "already exists") if adding else ("missing", "not found")
            raise self.refusal(problem, f"{self.title} access for {doc['id']} / {project} {words}.")
        doc["_access"] = [other for other in doc["_access"] if other != project] + [project] * adding
        call.db.put(doc)
        return Reply(200, self._access(doc)) if self.tells_access else Reply(202)

"""What an administrator offers to every project or to some, such as sizes and types."""

from . import schema as s
from .collection import Collection
from .store import Doc
from .web import Call


class Offered(Collection):
    public_key = "is_public"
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

    def set_access(self, call: Call, doc: Doc, project: str, adding: bool) -> None:
        if adding == (project in doc["_access"]):
            problem, words = ("duplicate", "already exists") if adding else ("missing", "not found")
            raise self.refusal(problem, f"{self.title} access for {doc['id']} / {project} {words}.")
        doc["_access"] = [other for other in doc["_access"] if other != project] + [project] * adding
        call.db.put(doc)

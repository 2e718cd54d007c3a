"""Between them, its collections use the options that the product's own services leave out."""

from hotplate.sandbox import paging
from hotplate.sandbox import schema as s
from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.collection import REQUIRED, Collection, Field, fixed
from hotplate.sandbox.web import Reply, provider


def _error(refusal):
    return Reply(refusal.status, {"type": refusal.kind, "message": refusal.message})


GARDEN = Api(
    "garden", "garden", "/garden/v1", "/garden/v1", _error, announce("/garden/v1", "v1"), quotas={"beds": 3}
)


class Beds(Collection):
    api, path, title, quota = GARDEN, "beds", "bed", "beds"
    fields = {"name": fixed(s.NAME, REQUIRED), "width": Field(s.integer(1), 2)}
    unique, owner_keys, times = ("name",), ("project_id",), ("created", "updated")
    update_method, wildcard, total = "PATCH", "*", "metadata.total_count"
    statuses = {"create": 202, "update": 202, "delete": 202, "quota": 413}
    faults = {"missing": "{title}_not_found", "duplicate": "duplicate_{title}"}
    pending = {action: {"status": "PENDING", "action": action} for action in ("create", "update", "delete")}
    settled = {"status": "ACTIVE", "action": None}
    pages = paging.Style(links="object")


BEDS = Beds()


class Plants(Collection):
    api, path, key, parent, parent_key = GARDEN, "beds/{}/plants", "plant", BEDS, "bed_id"
    fields = {"name": Field(s.NAME, REQUIRED)}
    unique = ("name", "_parent")


class Seeds(Collection):
    api, path, ref_key, total, update_method = GARDEN, "seeds", "seed_ref", "total", ""
    fields = {"name": Field(s.NAME, None), "genome": Field(s.TEXT, hidden=True)}
    statuses = {"foreign": 403}
    pages = paging.Style(by="offset", links="top", size=2)


PLANTS, SEEDS = Plants(), Seeds()


@GARDEN.seeds
def _seed(db):
    SEEDS.make(provider(db), {"name": "wild"}, _public=True)


@GARDEN.invents("bed", BEDS.kind)
def _bed(call, name, object_id):
    BEDS.make(call, {"name": name}, id=object_id)

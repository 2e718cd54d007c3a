"""A service is a folder, and its plain types are declarations."""

import gzip
from pathlib import Path

import pytest

from hotplate import services
from hotplate.sandbox import Sandbox, catalog
from tests.support.api import Api

HERE = Path(__file__).parent


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    """A file of the first release, in a Hotplate with one more service.

    It was left with a server, a snapshot and a load balancer under way, a held request, and no m1.medium.
    """
    monkeypatch.setattr(services, "__path__", [*services.__path__, str(HERE / "toy")])
    catalog.apis.cache_clear()
    (tmp_path / "sandbox.db").write_bytes(gzip.decompress((HERE / "format-1.db.gz").read_bytes()))
    made = Sandbox(tmp_path / "sandbox.db")
    yield made
    made.close()
    catalog.apis.cache_clear()


def status(api, method, path, body=None):
    return api.request(method, "garden", path, json=body).status_code


def bed(api, name):
    return "beds/" + api.post("garden", "beds", {"name": name})["id"]


def names(items):
    return [item["name"] for item in items]


def test_a_file_of_the_first_release_carries_on(sandbox, api):
    assert sandbox.release() == [201]
    sandbox.settle()
    assert names(api.list("network", "networks")) == ["public", "private", "held"]
    assert names(api.list("compute", "flavors")) == ["m1.tiny", "m1.small"]
    for service, path, key, value in (
        ("compute", "servers/detail", "status", "ACTIVE"),
        ("load-balancer", "lbaas/loadbalancers", "provisioning_status", "ACTIVE"),
        ("volume", "snapshots/detail", "status", "available"),
        ("volume", "volumes/detail", "status", "available"),
        ("compute", "os-server-groups", "policies", ["affinity"]),
        ("compute", "os-aggregates", "hosts", []),
    ):
        [found] = api.list(service, path, name="old")
        assert found[key] == value
        api.delete(service, f"{path.removesuffix('/detail')}/{found['id']}")
        sandbox.settle()
        assert api.list(service, path, name="old") == []


def test_a_new_service_is_seeded_once_and_makes_things_up(sandbox, api):
    Sandbox(sandbox.path).close()
    assert names(api.list("garden", "seeds")) == ["wild"]
    for _ in range(2):
        assert sandbox.invent("bed", "roses", api.project_id, api.user_id)
    assert names(api.list("garden", "beds")) == ["roses"]
    sandbox.reset()
    assert names(Api(sandbox.settings()["auth"], sandbox.adapter()).list("garden", "seeds")) == ["wild"]


def test_changes_take_time(api):
    def looks():
        return [(api.one("garden", path) or {}).get("action", "gone") for _ in range(2)]

    path = bed(api, "a")
    assert looks() == ["create", None]
    assert status(api, "PATCH", path, {"width": "5"}) == 202
    assert looks() == ["update", None]
    found = api.get("garden", path)
    assert (found["status"], found["width"], found["project_id"]) == ("ACTIVE", 5, api.project_id)
    assert found["updated"] >= found["created"]
    assert status(api, "DELETE", path) == status(api, "PATCH", path, {"width": 1}) == 202
    assert looks() == ["delete", "gone"]
    assert api.request("GET", "garden", path).json()["type"] == "bed_not_found"


def test_what_is_refused(api):
    path = bed(api, "a")
    assert api.get("garden", path)["width"] == 2
    for body in ({}, [], {"name": 1}, {"name": "b", "width": 0}, {"name": "b", "status": "ACTIVE"}):
        assert status(api, "POST", "beds", body) == 400
    assert status(api, "PATCH", path, {"name": "b"}) == 400
    assert status(api, "PUT", path, {"width": 1}) == 405
    assert api.request("POST", "garden", "beds", json={"name": "A"}).json()["type"] == "duplicate_bed"
    assert [status(api, "POST", "beds", {"name": name}) for name in "bcd"] == [202, 202, 413]


def test_children_live_under_their_parent(sandbox, api):
    one, two, rose = bed(api, "one"), bed(api, "two"), {"plant": {"name": "rose"}}
    plant = api.post("garden", f"{one}/plants", rose)["plant"]
    assert f"beds/{plant['bed_id']}" == one
    assert [status(api, "POST", f"{at}/plants", rose) for at in (one, two, "beds/none")] == [409, 201, 404]
    assert [status(api, "GET", f"{at}/plants/{plant['id']}") for at in (one, two)] == [200, 404]
    assert api.list("garden", f"{one}/plants") == [plant]
    api.delete("garden", one)
    sandbox.settle()
    assert status(api, "GET", f"{one}/plants") == 404
    with sandbox.store.transaction() as db:
        assert len(db.find("garden plants")) == 1


def test_projects_keep_to_their_own(api, member):
    path, seed = bed(api, "a"), api.post("garden", "seeds", {})["seed_ref"].rpartition("/v1/")[2]
    assert [status(member, "GET", at) for at in (path, f"{path}/plants", seed)] == [404, 404, 403]
    assert member.list("garden", "beds") == []
    [wild] = member.list("garden", "seeds")
    assert status(member, "DELETE", wild["seed_ref"].rpartition("/v1/")[2]) == 403


def test_pages_by_marker(api):
    for name in ("a1", "b", "a2"):
        bed(api, name)
    first = api.get("garden", "beds", name="a*", limit=1)
    assert (names(first["beds"]), first["metadata"]) == (["a1"], {"total_count": 2})
    assert names(api.get("garden", first["links"]["next"].rpartition("/v1/")[2])["beds"]) == ["a2"]
    assert "next" not in api.get("garden", "beds")["links"]


def test_pages_by_offset_of_objects_known_by_url(api):
    made = [api.post("garden", "seeds", {"name": name, "genome": "x"}) for name in "abc"]
    assert made[0].keys() == {"name", "seed_ref"}
    first = api.get("garden", "seeds")
    assert (names(first["seeds"]), first["total"]) == (["wild", "a"], 4)
    assert api.get("garden", first["next"].rpartition("/v1/")[2]) == {"seeds": made[1:], "total": 4}
    assert status(api, "GET", "seeds?offset=x") == 400

import hashlib
import threading
import uuid

import pytest

from hotplate.services.glance import named
from tests.services.glance.helpers import add_image, alter, converge, images, set_properties
from tests.support.api import eventually
from tests.support.web import qcow2

DISK = qcow2("named")
SHA256 = hashlib.sha256(DISK).hexdigest()


def present(world, **inputs):
    return converge(world, "Glance::Image", **{"name": world.unique, "disk_format": "qcow2", **inputs})


def outcome(result):
    assert not result.error
    return result.action


@pytest.mark.parametrize("method", ["web-download", "task", "stream"])
def test_it_is_imported_once_and_then_only_patched(world, web, method):
    given = {"location": web.serve("/disk", DISK), "import_method": method, "admin": method == "task"}
    given |= {"checksum": SHA256, "sleep_time": 0.05, "tags": ["b", "a"], "extra_properties": {"x": 1}}
    assert outcome(present(world, **given)) == "create"
    [image] = images(world)
    assert (image["status"], image["size"], sorted(image["tags"])) == ("active", len(DISK), ["a", "b"])
    assert (web.requests[0][1].get("User-Agent") == "hotplate") == (method == "stream")

    web.requests.clear()
    assert outcome(present(world, **{**given, "location": web.url("/moved")})) is None
    assert outcome(present(world, extra_properties={"y": 2}, min_ram=64)) == "update"
    [after] = images(world)
    assert (after["id"], after["x"], after["y"], after["min_ram"]) == (image["id"], "1", "2", 64)
    assert web.requests == []

    assert outcome(present(world, absent=True)) == "delete"
    assert outcome(present(world, absent=True)) is None
    assert images(world) == []


def test_an_administrator_uses_a_task_where_there_is_no_web_download(sandbox_world, web):
    world = sandbox_world
    world.sandbox.configure(web_download=False)
    assert outcome(present(world, location=web.serve("/disk", DISK), admin=True)) == "create"
    assert len(world.admin.list("image", "tasks")) == 1
    world.sandbox.fail("POST", "/tasks$", status=403)
    assert outcome(present(world, name="streamed", location=web.url("/disk"), admin=True)) == "create"
    assert "answered 404" in present(world, name="bad", location=web.url("/typo"), admin=True).error
    assert [image["status"] for image in images(world)] == ["active", "active"]


@pytest.mark.parametrize("algorithm", ["md5", "sha256", "sha512"])
def test_a_wrong_checksum_removes_a_new_image_and_spares_an_old_one(world, web, algorithm):
    right, wrong = (hashlib.new(algorithm, content).hexdigest() for content in (DISK, b"other"))
    method = "stream" if algorithm == "md5" else "auto"
    result = present(
        world, location=web.serve("/d", DISK), checksum=wrong, protected=True, import_method=method
    )
    assert f"was removed, since its {algorithm} checksum is {right}" in result.error
    assert images(world) == []
    add_image(world, DISK, disk_format="qcow2")
    before = images(world)
    assert f"was left alone, but its {algorithm} checksum is {right}" in present(world, checksum=wrong).error
    assert outcome(present(world, checksum=f"{algorithm}:{right.upper()}")) is None
    assert images(world) == before


def test_a_converted_image_is_checked_against_its_source(sandbox_world, web):
    world, md5 = sandbox_world, hashlib.md5(DISK).hexdigest()

    def convert(event):
        if "is downloading" in event.message:
            world.sandbox.settle()
            alter(
                world, images(world)[0]["id"], disk_format="raw", checksum="0" * 32, os_hash_value="0" * 128
            )
            [image] = images(world)
            with world.sandbox.store.transaction() as db:
                db.put_blob(db.get("image", image["id"]), bytes(len(DISK)))

    url = web.serve("/disk", DISK)
    assert "was removed" in present(world, location=url, checksum="1" * 32, on_event=convert).error
    assert outcome(present(world, location=url, checksum=md5, on_event=convert)) == "create"
    assert images(world)[0]["disk_format"] == "raw"
    again = present(world, location=url, checksum=md5)
    assert (outcome(again), again.notices) == (None, "")
    assert "left alone" in present(world, checksum="1" * 32).error
    # As a snapshot would, it now has other bytes but the same properties.
    alter(world, images(world)[0]["id"], os_hash_value="2" * 128)
    assert "cannot be checked" in present(world, checksum=md5).notices


def test_an_import_that_outlasts_the_timeout_is_taken_up_again(world, web):
    url = web.serve("/disk", DISK, hold_at=10)
    assert "no data yet after 0.1 s" in present(world, location=url, timeout=0.1).error
    [image] = images(world)
    web.release()
    assert outcome(present(world, location=url, checksum=SHA256)) == "update"
    assert [(each["id"], each["status"], each["tags"]) for each in images(world)] == [
        (image["id"], "active", [])
    ]


def test_a_stream_that_outlasts_the_timeout_is_never_taken_for_whole(world, web):
    content = DISK + bytes(2**21)
    given = {
        "location": web.serve("/disk", content, sized=False, hold_at=2**20 + 9),
        "import_method": "stream",
    }
    assert "no data yet" in present(world, timeout=1 if world.real else 0.2, **given).error
    web.release()
    assert outcome(present(world, **given)) == "update"
    assert [(each["status"], each["size"]) for each in images(world)] == [("active", len(content))]


def test_a_half_made_image_of_ours_is_finished(world, web):
    image_id = add_image(world, disk_format="qcow2", tags=["hotplate-unfinished"])
    assert "give location" in present(world).error
    assert outcome(present(world, location=web.serve("/disk", DISK))) == "update"
    assert [(each["id"], each["status"], each["tags"]) for each in images(world)] == [
        (image_id, "active", [])
    ]


def test_a_failed_import_leaves_nothing(world, web):
    assert "answered 404" in present(world, location=web.url("/typo")).error
    assert images(world) == []


def test_someone_elses_import_is_waited_for(world, web):
    image_id = add_image(world, disk_format="qcow2")
    method = {"name": "web-download", "uri": web.serve("/theirs", DISK, hold_at=10)}
    world.api.post("image", f"images/{image_id}/import", {"method": method})
    waiting = threading.Event()

    def let_it_end(event):
        if "waiting for the import" in event.message:
            waiting.set()
            web.release()

    result = present(world, location=web.url("/ours"), checksum=SHA256, min_ram=8, on_event=let_it_end)
    assert outcome(result) == "update"
    assert waiting.is_set()
    assert [(each["id"], each["status"], each["min_ram"]) for each in images(world)] == [
        (image_id, "active", 8)
    ]


def test_someone_elses_useless_image_fails_and_is_left_alone(sandbox_world, web, monkeypatch):
    world, url = sandbox_world, web.serve("/disk", DISK)
    monkeypatch.setattr(named, "IDLE_SECONDS", 0)
    image_id = add_image(world)
    assert "nobody is importing it" in present(world, location=url).error
    alter(world, image_id, status="killed")
    assert "has the status killed" in present(world, location=url).error
    other_id = add_image(world, b"x")
    error = present(world, absent=True).error
    assert image_id in error and other_id in error
    assert (len(images(world)), web.requests) == (2, [])


def test_a_uuid_serves_as_the_name(world, web):
    chosen = str(uuid.uuid4())
    assert outcome(present(world, name=chosen, location=web.serve("/disk", DISK))) == "create"
    set_properties(world, chosen, name="renamed")
    assert outcome(present(world, name=chosen, protected=True)) == "update"
    assert [(each["id"], each["name"]) for each in images(world)] == [(chosen, "renamed")]
    assert "protected" in present(world, name=chosen, absent=True).error
    set_properties(world, chosen, protected=False)
    assert outcome(present(world, name=chosen, absent=True)) == "delete"


def test_it_is_made_from_a_volume(world):
    given = {"volume_name": "source", "volume_kwargs": {"disk_format": "raw"}, "disk_format": None}
    given |= named.image_fields({"name": "ignored", "min_ram": "32", "os_distro": "debian"})
    assert "there is no volume 'source'" in present(world, **given).error
    path = (
        "volumes/"
        + world.api.post("volume", "volumes", {"volume": {"size": 1, "name": "source"}})["volume"]["id"]
    )

    def await_available():
        eventually(lambda: world.api.one("volume", path)["status"] == "available")

    await_available()
    assert outcome(present(world, **given)) == "create"
    [image] = images(world)
    assert (image["status"], image["min_ram"], image["os_distro"]) == ("active", 32, "debian")
    await_available()
    world.api.delete("volume", path)
    assert outcome(present(world, **given)) is None

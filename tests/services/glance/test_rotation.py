import itertools
import lzma
from functools import partial

import pytest

from tests.safety.killing import WRITE, run_until
from tests.services.glance.helpers import (
    Mirror,
    add_image,
    converge,
    holds,
    images,
    other_project,
    set_properties,
    web_image,
)
from tests.support.salt_install import VERSIONS
from tests.support.salt_states import Estate, SaltCall, state, verdicts
from tests.support.web import qcow2
from tests.support.world import ids, resource


@pytest.fixture
def mirror(web):
    made = Mirror(web)
    made.publish(qcow2("1"))
    return made


def rotating(world, mirror, **more):
    given = {"name": world.unique, "import_from_format": "qcow2", "replace": True, **mirror.arguments}
    return state("glancev2.image_present", **{**given, **more})


def rotate(world, mirror, version, **more):
    mirror.publish(qcow2(version))
    given = {"name": world.unique, "disk_format": "qcow2", "replace": True, **mirror.arguments}
    return converge(world, "Glance::Image", **{**given, **more})


def hidden(world):
    return images(world, os_hidden="true")


def versions(found):
    return sorted(next(v for v in "123456" if holds(image, qcow2(v))) for image in found)


def server(image):
    return resource("Nova::Server", image=image, flavor="m1.tiny", networks=[{"allocate_network": "none"}])


def test_an_image_is_rotated_under_a_running_stack(world, mirror):
    estate, stack = Estate(world.folder), world.stack()

    def look():
        return sorted((image["name"], image["id"]) for image in [*images(world), *hidden(world)])

    def settle(version, keep):
        mirror.publish(qcow2(version))
        properties = {"os_version": version, "protected": True}
        return estate.converge(rotating(world, mirror, keep=keep, image_properties=properties), look)

    estate.one(rotating(world, mirror, image_properties={"os_version": "1", "tags": ["mine"]}))
    [first] = images(world)
    set_properties(world, first["id"], hw_disk_bus="scsi", min_ram=64, img_signature_note="of the first")
    stack.apply(world.template({"server": server("{unique}")}))

    changes = settle("2", keep=0)
    [new], [old] = images(world), hidden(world)
    assert (old["id"], old["name"]) == (first["id"], f"{world.unique} ({first['created_at'][:10]})")
    assert changes["retired"]["new"] == [f"{old['name']}: {old['id']}"] and "deleted" not in changes
    assert holds(new, qcow2("2")) and (old["os_version"], new["os_version"]) == ("1", "2")
    assert (new["name"], new["hw_disk_bus"], new["min_ram"], new["tags"]) == (
        world.unique,
        "scsi",
        64,
        ["mine"],
    )
    assert new["protected"] and "img_signature_note" not in new
    assert stack.plan().empty

    mirror.publish(qcow2("3"))
    done = estate.one(rotating(world, mirror, keep=0, image_properties={"protected": True}))
    assert f"the server {ids(stack)['server']} uses it" in done["comment"]
    assert (versions(images(world)), versions(hidden(world))) == (["3"], ["1"])
    stack.destroy()
    done = estate.one(rotating(world, mirror, keep=0, image_properties={"protected": False}))
    assert done["changes"]["deleted"]["old"] == changes["retired"]["new"] and hidden(world) == []


def test_what_another_project_uses_is_kept(world, mirror):
    tenant = other_project(world)
    assert rotate(world, mirror, "1", visibility="community").action == "create"
    volume = tenant.stack()
    volume.apply(world.template({"volume": resource("Cinder::Volume", size=1, image=images(world)[0]["id"])}))
    assert "only an administrator can see" in rotate(world, mirror, "2", keep=0).notices
    result = rotate(world, mirror, "3", keep=0, admin=True)
    assert f"the volume {ids(volume)['volume']} was made from it" in result.notices
    assert (versions(images(world)), versions(hidden(world))) == (["3"], ["1"])
    assert images(world)[0]["visibility"] == "community"
    volume.destroy()


def test_keep_counts_only_its_own_retired_images_and_spares_what_it_cannot_judge(sandbox_world, mirror):
    world = sandbox_world
    for version in "1234":
        assert rotate(world, mirror, version).error == ""
    retired = {versions([image])[0]: image for image in hidden(world)}
    assert len({image["name"] for image in retired.values()}) == 3
    # As a snapshot of a server is: with its image's properties, but not its tags.
    inherited = {key: value for key, value in retired["2"].items() if key.startswith(("hotplate", "name"))}
    add_image(world, qcow2("6"), disk_format="qcow2", os_hidden=True, **inherited)
    set_properties(world, retired["1"]["id"], protected=True)
    world.sandbox.fail("GET", "^/servers$", status=403, times=-1)
    result = rotate(world, mirror, "4", keep=1)
    assert (
        result.action is None and "is not known whether" in result.notices and "protected" in result.notices
    )
    world.sandbox.clear_faults()
    assert rotate(world, mirror, "4", keep=1).action == "update"
    assert versions(hidden(world)) == ["1", "3", "6"]


def test_an_image_that_comes_into_use_during_the_upload_is_kept(sandbox_world, mirror, monkeypatch):
    world, estate, tenant = sandbox_world, Estate(sandbox_world.folder), other_project(sandbox_world)
    rotate(world, mirror, "1", admin=True, visibility="public")
    body = {"name": "late", "imageRef": images(world)[0]["id"], "flavorRef": "1", "networks": "none"}

    class Booting(dict):
        def get(self, path):
            if path == "/disk.qcow2":
                tenant.api.post("compute", "servers", {"server": body})
            return super().get(path)

    mirror.publish(qcow2("2"))
    monkeypatch.setattr(mirror.web, "pages", Booting(mirror.web.pages))
    it = rotating(world, mirror, keep=0, cloud_name=world.admin_cloud)
    assert "deleted" in estate.one(it, "--test")["changes"]
    assert sorted(estate.one(it)["changes"]) == ["image", "retired"]
    assert versions(hidden(world)) == ["1"]


def test_a_bad_new_image_changes_nothing(sandbox_world, mirror):
    world, estate = sandbox_world, Estate(sandbox_world.folder)
    estate.one(rotating(world, mirror))
    before, it = images(world), rotating(world, mirror, keep=0, image_properties={"os_version": "2"})
    for content, words in ((qcow2("evil"), "its sha256 checksum is"), (b"<html>", "is a web page")):
        mirror.publish(content, summed=qcow2("2"))
        result = estate.one(it, code=1)
        assert words in result["comment"] and result["changes"] == {}
        assert (images(world), hidden(world)) == (before, [])
    assert "add `replace: true`" in estate.one(rotating(world, mirror, replace=False), code=1)["comment"]
    mirror.web.pages.clear()
    assert "cannot fetch" in estate.one(it, "--test", code=1)["comment"]


def test_a_new_location_or_file_rotates_and_an_unknown_image_is_read_once(sandbox_world, mirror, web):
    world, file = sandbox_world, sandbox_world.folder / "disk"
    add_image(world, qcow2("1"), disk_format="qcow2")
    assert [rotate(world, mirror, "1", checksum=None).action for _ in range(2)] == ["update", None]
    assert (mirror.downloads(), hidden(world)) == (["/disk.qcow2"], [])
    for version, location in (("2", web.serve("/2", qcow2("2"))), ("3", file), ("4", file)):
        file.write_bytes(qcow2(version))
        given = {"location": str(location), "checksum": None, "disk_format": None}
        assert [rotate(world, mirror, version, **given).action for _ in range(2)] == ["update", None]
        assert versions(images(world)) == [version]


def test_what_cannot_be_rotated(sandbox_world, mirror):
    world = sandbox_world
    world.stack().apply(world.template({"image": web_image(mirror.arguments["location"])}))
    for more, words in (
        ({}, "is a stack's"),
        ({"name": images(world)[0]["id"]}, "chosen id"),
        ({"replace": None, "keep": 0}, "only a rotation"),
        ({"location": None}, "needs 'location'"),
        ({"checksum": "ftp://127.0.0.1/SUMS"}, "http or https"),
    ):
        assert words in rotate(world, mirror, "2", **more).error
    assert (versions(images(world)), hidden(world)) == (["1"], [])


def test_an_import_that_outlasts_the_timeout_is_not_begun_again(sandbox_world, mirror, web):
    world = sandbox_world
    rotate(world, mirror, "1")
    given = {"location": web.serve("/slow/disk.qcow2", qcow2("2"), hold_at=10)}
    assert "no data yet" in rotate(world, mirror, "2", timeout=0.2, **given).error
    [incoming] = hidden(world)
    web.release()
    assert rotate(world, mirror, "2", **given).error == ""
    assert [image["id"] for image in images(world)] == [incoming["id"]]


def kill_at_each(world, web, suffix, counting, moves_on=False):
    """Each run rotates from where the last left it. With `moves_on`, there is a newer image after each kill."""
    mirror, pack = Mirror(web, f"disk{suffix}"), lzma.compress if suffix else bytes
    given = {
        "name": "it",
        "disk_format": "qcow2",
        "replace": True,
        "keep": 1,
        "admin": True,
        **mirror.arguments,
    }
    given |= {"members": [world.project_id], "accept_members": True, "protected": True}
    disks = (qcow2(str(number)) for number in itertools.count())

    def publish():
        mirror.publish(pack(disk := next(disks)))
        return disk

    def run():
        result = converge(world, "Glance::Image", **given)
        assert not result.error
        return result.action

    for _ in range(2):
        old = publish()
        run()
    at, was_killed = 0, True
    while was_killed:
        new = publish()
        labels, was_killed = run_until(world, run, at, counting=counting)
        named = images(world, name="it")
        assert named and all(holds(image, old) or holds(image, new) for image in named), labels
        newest = publish() if moves_on else new
        run()
        [current], [retired] = images(world), hidden(world)
        assert holds(current, newest) and (current["name"], current["tags"]) == ("it", []), labels
        assert holds(retired, old) or (moves_on and holds(retired, new)), labels
        members = world.api.list("image", f"images/{current['id']}/members")
        assert current["protected"] and [member["status"] for member in members] == ["accepted"]
        assert run() is None, labels
        old, at = newest, at + 1
    return at


@pytest.mark.parametrize(("suffix", "moves_on"), [("", False), (".xz", True)])
def test_killed_after_any_write(sandbox_world, web, suffix, moves_on):
    assert kill_at_each(sandbox_world, web, suffix, WRITE, moves_on) >= 8


def test_a_first_import_is_killed_and_the_source_moves_on(sandbox_world, web):
    world, mirror = sandbox_world, Mirror(web, "disk.xz")
    for at in range(3):
        given = {"name": f"it{at}", "disk_format": "qcow2", "replace": True, **mirror.arguments}
        run = partial(converge, world, "Glance::Image", **given)
        mirror.publish(lzma.compress(qcow2("1")))
        assert run_until(world, run, at, counting=WRITE)[1]
        mirror.publish(lzma.compress(qcow2("2")))
        assert (run().error, run().action, versions(images(world, name=f"it{at}"))) == ("", None, ["2"])


@pytest.mark.exhaustive
@pytest.mark.parametrize("moves_on", [False, True])
@pytest.mark.parametrize("suffix", ["", ".xz"])
def test_killed_at_any_point(sandbox_world, web, suffix, moves_on):
    assert kill_at_each(sandbox_world, web, suffix, "", moves_on) >= 30


@pytest.mark.parametrize(
    ("method", "skip"), [("POST", 0), ("PUT", 0), ("PATCH", 0), ("PATCH", 1), ("PATCH", 2)]
)
def test_a_reply_is_lost(sandbox_world, mirror, method, skip):
    world = sandbox_world
    rotate(world, mirror, "1")
    world.sandbox.fail(method, "^/images", drop_reply=True, skip=skip)
    assert rotate(world, mirror, "2", import_method="stream", min_ram=8).error == ""
    assert [status for *_, status in world.sandbox.requests()].count(0) == 1
    [new], [old] = images(world), hidden(world)
    assert holds(new, qcow2("2")) and (new["min_ram"], old["min_ram"]) == (8, 0)


@pytest.mark.parametrize("layout", ["glancev2", "glanceng"])
def test_the_formulas_pillar_reaches_it_all(sandbox_world, mirror, layout):
    world, tenant = sandbox_world, other_project(sandbox_world)
    estate = Estate(world.folder, "--os-cloud", world.admin_cloud)
    image = {"disk_format": "qcow2", "replace": True, "keep": 0, "active": False, **mirror.arguments}
    image |= {"members": [tenant.unique], "accept_members": True}
    client = {"enabled": True} | ({"cloud_name": world.admin_cloud} if layout == "glancev2" else {})
    # The older state's default is public, which must not be put on the successor of an image that is not.
    for version, more in (("1", {"visibility": "shared"}), ("2", {"members": None})):
        mirror.publish(qcow2(version))
        pillar = {"glance": {"client": {**client, "identity": {"admin": {"image": {"it": image | more}}}}}}
        for mode, word in ((["--test"], "pending"), ([], "changed"), ([], "same")):
            results = estate.apply(None, *estate.pillar(pillar), *mode, names=["glance.client"])
            assert list(verdicts(results).values()) == [word]
    [theirs] = tenant.api.list("image", "images", name="it")
    assert (theirs["status"], theirs["visibility"], hidden(world)) == ("deactivated", "shared", [])
    assert holds({**theirs, "status": "active"}, qcow2("2"))


@pytest.mark.real
def test_inside_salt(sandbox_world, web):
    world, estate, mirror = sandbox_world, Estate(sandbox_world.folder), Mirror(web, "disk.xz")
    it = rotating(world, mirror, names=["a", "b"], keep=0, cloud_name=world.cloud)
    estate.write("main.sls", {"it": it})
    mirror.publish(lzma.compress(qcow2("1")))
    estate.apply(None)
    mirror.publish(lzma.compress(qcow2("2")))
    planned = estate.apply(None, "--test")
    salt = SaltCall(estate, VERSIONS[-1], file_roots={"base": [str(estate.root)]})
    mirror.downloads()
    for words, result in ((["test=True"], None), ([], True)):
        results = salt.apply("main", *words)
        assert {key: (r["result"], r["changes"]) for key, r in results.items()} == {
            key: (result, r["changes"]) for key, r in planned.items()
        }
    assert mirror.downloads() == ["/SHA256SUMS", "/SHA256SUMS", "/disk.xz", "/disk.xz"]
    assert (versions(images(world)), hidden(world)) == (["2", "2"], [])


def test_a_deactivation_is_carried_over_unless_the_state_says_otherwise(sandbox_world, mirror):
    world = sandbox_world
    rotate(world, mirror, "1", admin=True, active=False)
    assert "so is the new one" in rotate(world, mirror, "2", admin=True).notices
    assert [image["status"] for image in images(world)] == ["deactivated"]
    assert rotate(world, mirror, "3", admin=True, active=True).notices == ""
    assert versions(images(world)) == ["3"]


@pytest.mark.parametrize(
    ("before", "after", "version"),
    [
        ("shared", {"members": []}, "2"),
        ("shared", {"members": []}, "3"),
        ("shared", {"members": [], "replace": None}, "2"),
        ("shared", {"visibility": "private"}, "2"),
        ("public", {"visibility": "shared", "members": []}, "2"),
    ],
)
def test_access_is_revoked_on_retired_images_too(sandbox_world, mirror, before, after, version):
    world, tenant = sandbox_world, other_project(sandbox_world)

    def seen():
        return [bool(tenant.api.one("image", f"images/{one['id']}")) for one in images(world) + hidden(world)]

    members = [tenant.unique] if before == "shared" else None
    for each in "12":
        rotate(world, mirror, each, admin=True, visibility=before, members=members)
    assert seen() == [True, True]
    assert [rotate(world, mirror, version, admin=True, **after).action for _ in range(2)] == ["update", None]
    assert seen() == [False] * int(version)

import hashlib
import shutil
import tracemalloc
import uuid

import pytest
import yaml

from hotplate import HotplateError, InputError, Refused
from tests.services.glance.helpers import alter, images, set_properties, web_image
from tests.support.api import eventually
from tests.support.web import qcow2
from tests.support.world import actions, ids, ref, resource


def assert_holds(world, content):
    [image] = images(world)
    assert (image["status"], image["os_hash_value"]) == ("active", hashlib.sha512(content).hexdigest())
    return image


def test_a_local_file_goes_by_the_templates_folder_wherever_that_is(world):
    template = world.template({"image": web_image("disks/é 1.qcow2")}, name="mine/stack.yaml")
    (template.parent / "disks").mkdir()
    (template.parent / "disks/é 1.qcow2").write_bytes(qcow2())
    events = []
    stack = world.stack(on_event=events.append)
    stack.apply(template)
    assert_holds(world, qcow2())
    assert any("100%" in event.message for event in events)
    shutil.move(template.parent, world.folder / "theirs")
    assert stack.plan(world.folder / "theirs/stack.yaml").empty


def test_a_template_from_a_url_reads_no_local_file(sandbox_world, web):
    (disk := sandbox_world.folder / "disk").write_bytes(qcow2())
    document = {"heat_template_version": "2021-04-16", "resources": {"image": web_image(disk.as_uri())}}
    with pytest.raises(InputError, match="cannot read local files"):
        sandbox_world.stack().apply(web.serve("/stack.yaml", yaml.safe_dump(document).encode()))
    assert images(sandbox_world) == []


def test_a_password_goes_only_to_its_own_server_and_the_token_to_none(world, web):
    mirror = web.serve("/disk", qcow2(), host="localhost")
    url = web.serve("/latest", redirect=mirror, login="me:pa/ss-word").replace("//", "//me:pa%2Fss-word@")
    ran = world.cli("apply", "s", "-t", world.template({"image": web_image(url)}), "--yes", "--debug")
    assert ran.code == 0, ran.err
    image = assert_holds(world, qcow2())
    assert "ss-word" not in ran.out + ran.err + str(world.api.get("image", f"images/{image['id']}/tasks"))
    assert [(path, "Authorization" in sent) for path, sent in web.requests] == [
        ("/latest", True),
        ("/disk", False),
    ]
    assert not any(name.lower() == "x-auth-token" for _, sent in web.requests for name in sent)
    assert world.stack().plan(world.template({"image": web_image(url.replace("ss-word", "ssed"))})).empty


def test_it_is_streamed_where_glance_will_not_fetch_it(world, web):
    if world.sandbox:
        world.sandbox.configure(web_download=False)
    world.stack().apply(
        world.template({"image": web_image(web.serve("/d", qcow2(), "localhost", sized=False))})
    )
    assert_holds(world, qcow2())
    assert [sent["User-Agent"] for _, sent in web.requests] == ["hotplate"]


def test_a_failed_import_says_why_and_never_leaves_a_second_image(world, web):
    stack = world.stack()
    for url, reason in (
        (web.url("/typo"), "answered 404"),
        (web.serve("/page", b"<html>"), "is a web page"),
    ):
        with pytest.raises(HotplateError, match=f"Glance could not import .*{reason}"):
            stack.apply(world.template({"image": web_image(url)}))
        assert [image["status"] for image in images(world)] == ["queued"]
    stack.apply(world.template({"image": web_image(web.serve("/disk", qcow2()))}))
    assert_holds(world, qcow2())


def test_a_chosen_id_survives_a_failed_import_and_cannot_be_replaced(world, web):
    stack, chosen = world.stack(), str(uuid.uuid4())
    with pytest.raises(HotplateError, match="answered 404"):
        stack.apply(world.template({"image": web_image(web.url("/typo"), id=chosen)}))
    stack.apply(world.template({"image": web_image(web.serve("/disk", qcow2()), id=chosen)}))
    assert assert_holds(world, qcow2())["id"] == chosen
    with pytest.raises(Refused, match="never gives out an id twice"):
        stack.apply(world.template({"image": web_image(web.url("/other"), id=chosen)}), allow_data_loss=True)
    assert_holds(world, qcow2())


def test_a_source_that_breaks_off_never_makes_an_image(world, web):
    if world.sandbox:
        world.sandbox.configure(web_download=False)
    content = qcow2() + bytes(3 * 2**20)
    url = web.serve("/disk", content, "localhost", cut_at=2 * 2**20 + 9)
    stack, template = world.stack(), world.template({"image": web_image(url, protected=True)})
    with pytest.raises(HotplateError, match="cut short"):
        stack.apply(template)
    eventually(lambda: [image["status"] for image in images(world)] in ([], ["queued"]), 30)
    web.serve("/disk", content)
    stack.apply(template)
    image = assert_holds(world, content)
    assert image["protected"]
    set_properties(world, image["id"], protected=False)


@pytest.mark.real
@pytest.mark.parametrize("sized", [True, False])
def test_a_killed_upload_is_done_again(lab_world, web, sized):
    world, content = lab_world, bytes(range(256)) * 2**14
    url = web.serve("/disk", content, "localhost", sized=sized, hold_at=2 * 2**20)
    template = world.template({"image": web_image(url, disk_format="raw")})
    with world.spawn("apply", "s", "-t", template, "--yes") as process:
        try:
            eventually(lambda: [image["status"] for image in images(world)] == ["saving"], 60)
        finally:
            process.kill()
    web.release()
    world.stack().apply(template)
    assert_holds(world, content)


@pytest.mark.real
def test_memory_stays_flat(lab_world):
    with open(lab_world.folder / "disk", "wb") as disk:
        disk.truncate(96 * 2**20)
    stack, template = lab_world.stack(), lab_world.template({"image": web_image("disk", disk_format="raw")})
    stack.plan(template)  # so that imports are not counted
    tracemalloc.start()
    try:
        stack.apply(template)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [image["size"] for image in images(lab_world)] == [96 * 2**20]
    assert peak < 24 * 2**20


def test_a_protected_image_stops_everything_before_any_write(world, web):
    def template(path, protected=True):
        image = web_image(web.serve(path, qcow2(path)), protected=protected)
        return world.template({"image": image, path[1:]: resource("Nova::ServerGroup")})

    stack = world.stack()
    stack.apply(template("/one"))
    before = world.leftovers()
    with pytest.raises(Refused, match="protected"):
        stack.apply(template("/two"), allow_data_loss=True)
    with pytest.raises(Refused, match="protected"):
        stack.destroy()
    assert world.leftovers() == before
    stack.apply(template("/one", protected=False))
    stack.destroy()
    assert world.leftovers() == []


def test_what_others_set_and_what_the_cloud_converts_is_not_a_change(sandbox_world, web):
    world, stack = sandbox_world, sandbox_world.stack()
    outputs = {"shown": {"value": {"get_attr": ["image", "show"]}}}
    image = web_image(web.serve("/disk", qcow2()), tags=["a"], extra_properties={"ours": "1"}, os_hidden=True)
    template = world.template({"image": image}, outputs=outputs)
    stack.apply(template)
    set_properties(world, ids(stack)["image"], theirs="x")
    alter(world, ids(stack)["image"], disk_format="raw")
    assert stack.plan(template).empty
    assert stack.output("shown")["tags"] == ["a"]
    alter(world, ids(stack)["image"], status="killed")
    assert actions(stack.drift()) == {"image": "replace"}


def test_a_name_with_a_colon_can_be_referred_to(world, web):
    image = web_image(web.serve("/disk", qcow2()), name="{unique}:22.04")
    world.stack("first").apply(world.template({"image": image}))
    volume = resource("Cinder::Volume", size=1, image="{unique}:22.04")
    assert actions(world.stack("second").plan(world.template({"volume": volume}))) == {"volume": "create"}


def test_every_fault_is_reported_at_once(sandbox_world):
    url = "http://127.0.0.1:9/disk"
    faulty = {
        "a": (web_image(url, disk_format="raw", container_format="ami"), "both must be the same"),
        "b": (web_image(url, disk_format="aki"), "both must be the same"),
        "c": (web_image(url, members=["p"]), "set visibility: shared"),
        "d": (web_image(url, kernel_id="vmlinuz"), "kernel_id: must be a UUID"),
        "e": (web_image(url, ramdisk_id="initrd"), "ramdisk_id: must be a UUID"),
        "f": (web_image(url, extra_properties={"checksum": "x"}), "cannot be set"),
        "g": (web_image("http://me:se/cret@host/disk"), "is not a valid URL"),
        "h": (web_image("missing.qcow2"), "No such file"),
        "i": (web_image("stack.yaml"), "is not a qcow2 image"),
        "j": (web_image("."), "is not a regular file"),
    }
    resources = {name: image for name, (image, _) in faulty.items()}
    resources["kernel"] = web_image(url, disk_format="aki", container_format="aki")
    resources["fine"] = web_image(url, disk_format="ami", container_format="ami", kernel_id=ref("kernel"))
    with pytest.raises(InputError) as caught:
        sandbox_world.stack().apply(sandbox_world.template(resources))
    found = {problem.address: str(problem) for problem in caught.value.problems if problem.place.line}
    assert found.keys() == faulty.keys()
    for name, (_, words) in faulty.items():
        assert words in found[name]
    assert "cret" not in str(caught.value)
    assert images(sandbox_world) == []

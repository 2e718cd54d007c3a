"""An image is never labelled as something that its bytes are not."""

import hashlib

import pytest

from hotplate import InputError, Refused
from tests.services.glance.helpers import converge, images, web_image
from tests.support.web import qcow2

RAW = b"a raw disk".ljust(1024, b"\0")
MISFITS = {
    "packed with zip": b"PK\x03\x04" + RAW,
    "a qcow2 image": qcow2(),
    "a web page": b"<!DOCTYPE html>\n<html>Sign in</html>",
}


def present(world, location, **inputs):
    return converge(
        world, "Glance::Image", name=world.unique, disk_format="raw", location=str(location), **inputs
    )


@pytest.mark.parametrize("method", ["web-download", "stream", "a file"])
def test_what_is_not_a_raw_disk_is_refused_by_its_name(world, web, method):
    for what, content in MISFITS.items():
        (file := world.folder / "disk").write_bytes(content)
        options = {} if method == "a file" else {"import_method": method}
        assert what in present(world, web.serve("/disk", content) if options else file, **options).error
        assert [image for image in images(world) if image["status"] == "active"] == []


def test_a_new_label_is_not_put_on_old_bytes(world, web):
    def labelled(version, content, **inputs):
        return present(world, web.serve(f"/{version}", content), os_version=version, **inputs)

    def label():
        [image] = images(world)
        return image["os_version"]

    assert labelled("1", RAW).action == "create"
    assert "has other bytes" in labelled("2", RAW[::-1]).error and label() == "1"
    assert "another location" in present(world, web.url("/gone"), os_version="2").error and label() == "1"
    assert "has other bytes" in labelled("2", RAW[::-1], checksum=hashlib.md5(RAW).hexdigest()).error
    assert labelled("3", RAW).action == "update" and label() == "3"
    vouched = present(world, web.url("/gone"), os_version="4", checksum=hashlib.md5(RAW).hexdigest())
    assert vouched.action == "update" and label() == "4"


def test_architecture_may_be_given_twice_with_one_value(sandbox_world, web):
    world, stack = sandbox_world, sandbox_world.stack()

    def twice(second):
        image = web_image(
            web.serve("/a", qcow2()), architecture="x86_64", extra_properties={"architecture": second}
        )
        return world.template({"image": image})

    with pytest.raises(InputError, match="differs"):
        stack.apply(twice("aarch64"))
    stack.apply(twice("x86_64"))
    assert images(world)[0]["architecture"] == "x86_64" and stack.plan().empty


@pytest.mark.parametrize("content", [RAW[::-1], RAW * 2], ids=["as large", "larger"])
def test_a_file_that_changed_under_its_name_is_noticed(world, content):
    file, stack = world.folder / "disk", world.stack()
    file.write_bytes(RAW)
    template = world.template({"image": web_image("disk", name="stacked", disk_format="raw")})
    stack.apply(template)
    assert present(world, file).action == "create"
    file.write_bytes(RAW)
    assert stack.plan().empty and present(world, file).error == ""

    file.write_bytes(content)
    assert "has other bytes" in present(world, file).error and not stack.drift().empty
    with pytest.raises(Refused, match="its bytes"):
        stack.apply(template)
    stack.apply(template, allow_data_loss=True)
    assert (
        world.api.list("image", "images", name="stacked")[0]["checksum"] == hashlib.md5(content).hexdigest()
    )
    file.unlink()
    assert stack.plan().empty


def test_an_existing_image_is_held_to_its_declared_formats_and_its_file(sandbox_world):
    world, file = sandbox_world, sandbox_world.folder / "disk"
    file.write_bytes(RAW)
    assert present(world, file, os_version="1").action == "create"
    wrong = converge(world, "Glance::Image", name=world.unique, disk_format="qcow2", location=str(file))
    assert "not a qcow2" in wrong.error
    assert "container_format is bare" in present(world, file, container_format="ova").error
    file.unlink()
    assert present(world, file, os_version="1").error == ""
    assert "the missing" in present(world, file, os_version="2").error

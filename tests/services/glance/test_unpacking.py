import bz2
import gzip
import hashlib
import lzma
import random
import subprocess
import sys

import pytest

from hotplate import HotplateError
from hotplate.services.glance.source import PIECE
from hotplate.services.glance.unpack import unpacked
from tests.safety.killing import run_until
from tests.services.glance.helpers import Mirror, alter, converge, holds, images, web_image
from tests.support.sshd import need_packages
from tests.support.web import qcow2
from tests.support.world import actions

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PACKERS = {"xz": lzma, "gzip": gzip, "bzip2": bz2, "zstd": zstd}
RAW = random.Random(1).randbytes(4096).ljust(2**20, b"\0")


def present(world, **inputs):
    return converge(world, "Glance::Image", **{"name": world.unique, **inputs})


@pytest.mark.parametrize("packing", PACKERS)
def test_parts_are_joined_in_small_pieces_and_damage_is_noticed(packing):
    def unpack(data, size=PIECE):
        return list(unpacked((data[at : at + size] for at in range(0, len(data), size)), packing, "it"))

    first, second = (PACKERS[packing].compress(part) for part in (RAW * 2, b"end"))
    for size in (7, PIECE):
        pieces = unpack(first + bytes(4) + second, size)
        assert b"".join(pieces) == RAW * 2 + b"end" and max(map(len, pieces)) <= PIECE
    for damaged in (first[:-3], first + second[:-3], first + b"?" + second[1:]):
        with pytest.raises(HotplateError, match="cannot be unpacked"):
            unpack(damaged)


def test_each_packing_is_unpacked_on_the_way_and_its_sum_is_the_files(world, web):
    for suffix, packer in zip(("xz", "gz", "bz2", "zst"), PACKERS.values(), strict=True):
        mirror = Mirror(web, f"disk.qcow2.{suffix}")
        mirror.publish(packer.compress(qcow2(suffix)))
        given = {"name": suffix, "disk_format": "qcow2", **mirror.arguments}
        assert present(world, **given).error == ""
        assert holds(images(world, name=suffix)[0], qcow2(suffix))
    mirror.downloads()
    again = present(world, **given)
    assert (again.action, again.error, again.notices, mirror.downloads()) == (None, "", "", ["/SHA256SUMS"])


def test_a_packed_file_that_is_damaged_or_wrong_leaves_no_image(sandbox_world, web):
    for content, words in (
        (lzma.compress(RAW * 3)[:-9], "it is cut short"),
        (lzma.compress(b""), "once unpacked, is empty"),
        (lzma.compress(qcow2()), "once unpacked, is a qcow2 image, not raw"),
        (gzip.compress(bytes(257) + b"ustar"), "is packed with tar"),
    ):
        assert words in present(sandbox_world, location=web.serve("/disk.xz", content)).error
        assert images(sandbox_world) == []


def test_a_url_that_does_not_look_packed_gets_a_hint_that_works(sandbox_world, web):
    world, url = sandbox_world, web.serve("/download", lzma.compress(RAW))
    assert "end the URL in #.xz" in present(world, location=url).error
    assert present(world, location=f"{url}#.xz").error == "" and holds(images(world)[0], RAW)


def test_what_is_meant_to_be_packed_stays_so(sandbox_world, web):
    packed = gzip.compress(RAW)
    given = {"location": web.serve("/initrd.gz", packed), "disk_format": "ari", "import_method": "stream"}
    assert present(sandbox_world, **given).error == "" and holds(images(sandbox_world)[0], packed)


def test_a_packed_local_file_that_changes_is_noticed(sandbox_world):
    world, stack, file = sandbox_world, sandbox_world.stack(), sandbox_world.folder / "disk"
    file.write_bytes(lzma.compress(qcow2("1")))
    stack.apply(template := world.template({"image": web_image("disk", name="stacked")}))
    given = {"location": str(file), "disk_format": "qcow2"}
    assert [present(world, **given).action for _ in range(2)] == ["create", None]
    assert stack.plan(template).empty and all(holds(image, qcow2("1")) for image in images(world))
    file.write_bytes(lzma.compress(qcow2("2")))
    assert "has other bytes" in present(world, **given).error
    assert actions(stack.plan(template)) == {"image": "replace"}


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_stack_that_was_killed_after_the_upload_judges_the_image_again(sandbox_world, web, is_whole):
    world, mirror = sandbox_world, Mirror(web, "disk.xz")
    mirror.publish(lzma.compress(qcow2()))
    template = world.template({"image": web_image(**mirror.arguments)})
    assert run_until(world, lambda: world.stack().apply(template), 0, counting="after PUT .*/file")[1]
    if not is_whole:
        alter(world, images(world)[0]["id"], size=512, os_hash_value="0" * 128)
        with pytest.raises(HotplateError, match="was removed, since it does not have the bytes"):
            world.stack().apply(template)
    world.stack().apply(template)
    [image] = images(world)
    assert holds(image, qcow2()) and "hotplate_checksum" in image and world.stack().plan().empty


def test_a_conversion_that_cannot_be_is_refused_before_any_write(sandbox_world, web, monkeypatch):
    given = {"location": web.serve("/disk", qcow2()), "convert": "raw"}
    monkeypatch.setenv("PATH", str(sandbox_world.folder))
    for more, words in (
        ({"disk_format": "qcow2"}, "must be raw"),
        ({"import_method": "web-download"}, "only a stream"),
        ({"location": None}, "needs a location"),
        ({}, "needs the program qemu-img"),
    ):
        assert words in present(sandbox_world, **{**given, **more}).error
    assert (images(sandbox_world), web.requests) == ([], [])


@pytest.fixture
def qemu_img(tmp_path):
    need_packages("qemu-utils")
    (tmp_path / "raw").write_bytes(RAW)

    def run(*words):
        subprocess.run(["qemu-img", *words], cwd=tmp_path, check=True, capture_output=True)
        return (tmp_path / "out").read_bytes()

    return run


@pytest.mark.real
def test_a_packed_qcow2_is_converted_for_a_state_and_for_a_stack(lab_world, web, qemu_img):
    world, stack, mirror = lab_world, lab_world.stack(), Mirror(web, "disk.qcow2.xz")
    mirror.publish(lzma.compress(qemu_img("convert", "-O", "qcow2", "raw", "out")))
    given = {"convert": "raw", **mirror.arguments}
    stack.apply(world.template({"image": web_image(name="stacked", disk_format="raw", **given)}))
    assert [present(world, **given).action for _ in range(2)] == ["create", None] and stack.plan().empty
    assert [(image["disk_format"], holds(image, RAW)) for image in images(world)] == [("raw", True)] * 2
    assert present(world, absent=True).action == "delete"


@pytest.mark.real
def test_each_format_is_converted_and_adding_convert_rotates(sandbox_world, web, qemu_img):
    world = sandbox_world
    for driver, *options in (
        ("raw",),
        ("vmdk",),
        ("vdi",),
        ("vhdx",),
        ("vpc", "-oforce_size"),
        ("qcow2", "-c"),
    ):
        url = web.serve("/disk", qemu_img("convert", "-O", driver, *options, "raw", "out"))
        assert present(world, name=driver, location=url, convert="raw").error == ""
        assert holds(images(world, name=driver)[0], RAW), driver
    assert present(world, location=url, import_from_format="qcow2").action == "create"
    given = {"location": url, "import_from_format": "qcow2", "convert": "raw"}
    assert "its disk_format is qcow2" in present(world, **given).error
    assert [present(world, replace=True, **given).action for _ in range(2)] == ["update", None]
    assert holds(images(world, name=world.unique)[0], RAW)


@pytest.mark.real
def test_a_disk_that_names_another_file_is_not_converted(sandbox_world, web, qemu_img):
    world, folder = sandbox_world, sandbox_world.folder
    qemu_img("convert", "-O", "vmdk", "raw", "out")
    (folder / "out").rename(folder / "parent.vmdk")
    for words, *options in (
        ("a backing file", "-fqcow2", "-Fraw", f"-b{folder}/raw"),
        ("a data file", "-fqcow2", f"-odata_file={folder}/data"),
        ("a backing file", "-fvmdk", "-Fvmdk", f"-b{folder}/parent.vmdk"),
        ("a data file", "-fvmdk", "-osubformat=monolithicFlat"),
    ):
        url = web.serve("/disk.gz", gzip.compress(qemu_img("create", *options, "out", "1M")))
        assert f"names {words}" in present(world, location=url, convert="raw").error
    given = {"location": web.serve("/disk", qcow2()), "convert": "raw"}
    assert "was not converted, since" in present(world, checksum=hashlib.md5().hexdigest(), **given).error
    assert "a qcow2 image, not vmdk" in present(world, import_from_format="vmdk", **given).error
    web.serve("/disk", qcow2()[:4] + b"\0\0\0\x09" + qcow2()[8:])
    assert "qemu-img could not convert" in present(world, **given).error
    assert images(world) == []

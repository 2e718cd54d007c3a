import hashlib

import pytest

from hotplate import HotplateError, Refused
from hotplate.services.glance.sums import pick
from tests.services.glance.helpers import Mirror, converge, holds, images, web_image
from tests.support.salt_states import Estate, state, verdicts
from tests.support.web import qcow2
from tests.support.world import actions

A, B, MD5, SHA512 = "a" * 64, "b" * 64, "c" * 32, "d" * 128
FORMS = {
    "GNU": (f"{B}  disk 1.img.old\r\n{A}  disk 1.img\r\n", A),
    "binary": (f"{A.upper()} *./disk 1.img", A),
    "BSD": (f"MD5 (disk 1.img) = {MD5}\nSHA256 (disk 1.img) = {A}\nBLAKE2b (disk 1.img) = {SHA512}", A),
    "OpenSSL": (f"SHA2-512(disk 1.img)= {SHA512}", SHA512),
    "signed": (
        f"-----BEGIN PGP SIGNED MESSAGE-----\n\n# disk 1.img: 5 bytes\nSHA256 (disk 1.img) = {A}\nab12",
        A,
    ),
    "alone": (f"{A}\n", A),
    "folders": (f"{B}  arm/disk 1.img\n{A}  x86/disk 1.img", A),
    "the builder's folder": (f"{A}  /build/out/disk 1.img", A),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_forms_that_distributions_publish(form):
    text, digest = FORMS[form]
    assert pick(text, "/12/x86/disk 1.img", "SUMS").digest == digest


def test_a_sums_file_that_does_not_tell():
    for text, words in (
        ("<html>Not here</html>", "has no MD5"),
        (f"{'e' * 40}  disk.img", "has no MD5"),
        (f"{A}  disk.imgs", "no sum for 'disk.img' .did you mean 'disk.imgs'"),
        (f"{A}  a/disk.img\n{B}  b/disk.img", "several sums"),
    ):
        with pytest.raises(HotplateError, match=words):
            pick(text, "/disk.img", "SUMS")


def test_an_unchanged_run_fetches_each_sums_file_once_and_no_image(sandbox_world, web):
    world, estate, states = sandbox_world, Estate(sandbox_world.folder), {}
    for folder, algorithm in (("a", "sha256"), ("b", "sha512"), ("c", "md5")):
        disks = {f"{folder}{number}": f"{folder}{number}".encode() * 256 for number in range(10)}
        lines = [f"{hashlib.new(algorithm, disk).hexdigest()}  {name}" for name, disk in disks.items()]
        given = {
            "checksum": web.serve(f"/{folder}/SUMS", "\n".join(lines).encode()),
            "replace": True,
            "keep": 1,
        }
        for name, disk in disks.items():
            states[name] = state(
                "glancev2.image_present", location=web.serve(f"/{folder}/{name}", disk), **given
            )
    assert list(verdicts(estate.apply(states)).values()) == ["changed"] * 30
    web.requests.clear()
    world.sandbox.clear_requests()
    assert list(verdicts(estate.apply(states)).values()) == ["same"] * 30
    assert sorted(path for path, _ in web.requests) == ["/a/SUMS", "/b/SUMS", "/c/SUMS"]
    asked = [(method, path) for service, method, path, _ in world.sandbox.requests() if service != "identity"]
    assert {(method, path.partition("?")[0].rpartition("/")[2]) for method, path in asked} == {
        ("GET", "images")
    }
    assert len(asked) <= 33


def test_no_login_is_sent_but_the_urls_own(sandbox_world, web, monkeypatch):
    (netrc := sandbox_world.folder / "netrc").write_text("default login me password private")
    monkeypatch.setenv("NETRC", str(netrc))
    mirror = Mirror(web)
    mirror.publish(b"x" * 512)
    web.serve("/old/disk.qcow2", redirect="/disk.qcow2")
    given = {"checksum": web.url("/SHA256SUMS"), "import_method": "stream"}
    url = web.url("/old/disk.qcow2")
    for name, location in (("open", url), ("closed", url.replace("//", "//a:b@"))):
        assert converge(sandbox_world, "Glance::Image", name=name, location=location, **given).action
    logins = [headers.get("Authorization") for _, headers in web.requests]
    assert logins == [None, None, None, None, "Basic YTpi", "Basic YTpi"]


def test_the_sandbox_asks_no_other_host_for_sums_or_packed_bytes(sandbox_world, monkeypatch):
    for module in ("files.fetch", "services.glance.source"):
        monkeypatch.setattr(f"hotplate.{module}.opened", None)
    given = {"location": "https://example.invalid/a.qcow2.xz", "checksum": "https://example.invalid/SUMS"}
    result = converge(sandbox_world, "Glance::Image", name="a", convert="raw", replace=True, **given)
    assert (result.action, result.error) == ("create", "") and "is not checked" in result.notices


def test_a_stack_replaces_its_image_when_the_sum_changes(sandbox_world, web):
    world, stack, mirror = sandbox_world, sandbox_world.stack(), Mirror(web)

    def template(checksum):
        return world.template({"image": web_image(mirror.arguments["location"], checksum=checksum)})

    sums = mirror.arguments["checksum"]
    mirror.publish(qcow2("bad"), summed=qcow2("1"))
    with pytest.raises(HotplateError, match="was removed, since its sha256"):
        stack.apply(template(sums))
    assert images(world) == []
    mirror.publish(qcow2("1"))
    stack.apply(template(sums))
    mirror.downloads()
    assert stack.plan().empty and mirror.downloads() == ["/SHA256SUMS"]

    mirror.publish(qcow2("2"))
    with pytest.raises(Refused, match="its bytes"):
        stack.apply(template(sums))
    stack.apply(template(sums), allow_data_loss=True)
    [image] = images(world)
    assert holds(image, qcow2("2")) and stack.plan().empty

    assert actions(stack.plan(template(hashlib.sha256(qcow2("2")).hexdigest()))) == {"image": "update"}
    assert actions(stack.plan(template(A))) == {"image": "replace"}
    with pytest.raises(Refused, match="--replace image"):
        stack.plan(template(web.serve("/WRONG", A.encode())))
    web.pages.clear()
    stack.destroy()
    assert images(world) == []

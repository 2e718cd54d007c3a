"""The commands that only read, on folders that stand in for containers."""

import os
import subprocess
import sys

import pytest

from hotplate.lxc.container.listing import parse
from tests.support.lxc_config import Cloud

LXC_LS = """#!/bin/sh
echo 'NAME   STATE   PID   IPV4                          IPV6 '
echo 'base   STOPPED -     -                             -    '
echo 'web    RUNNING 21559 10.0.3.9, 127.0.0.2, 11.0.0.9 fd00::9, fe80::1, 2a00::9 '
"""


@pytest.fixture
def fake(tmp_path, monkeypatch):
    cloud = Cloud(tmp_path)
    cloud.write("bin/lxc-ls", LXC_LS).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    path = tmp_path / "it's $(here)"
    remark = "# Template used to create this container: /usr/share/lxc/templates/lxc-debian\n"
    cloud.write(
        path / "base/config", f"{remark}lxc.rootfs.path = dir:{path}/base/rootfs\nend\ncontainer forged"
    )
    cloud.write(path / "web/config", f"lxc.rootfs.path = overlay:{path}/base/rootfs:{path}/web/delta0\n")
    cloud.write(path / "web/hotplate.json", '{"image": 5, "size": ')
    cloud.write(path / "old/config", f"lxc.rootfs = {path}/old/rootfs\n")
    cloud.write(path / "other/file", "")
    cloud.providers(host={"target": "local", "path": str(tmp_path / "empty")})
    cloud.profiles(web={"path": str(path), "clone_from": "base"}, faulty={"extends": "nothing"})
    return cloud


def test_the_short_form(fake):
    row = {"size": None, "public_ips": [], "private_ips": []}
    assert fake.json("list") == {
        "base": {**row, "id": "base", "name": "base", "image": "debian", "state": "stopped"},
        "old": {**row, "id": "old", "name": "old", "image": None, "state": "broken"},
        "web": {**row, "id": "web", "name": "web", "image": "base", "state": "running"}
        | {"public_ips": ["11.0.0.9", "2a00::9"], "private_ips": ["10.0.3.9", "fd00::9"]},
    }


def test_the_other_forms(fake):
    assert fake.run("list", "--select", "pid").out.splitlines()[-1].split() == ["web", "21559"]
    assert "  backing: overlay\n" in fake.run("list", "--full").out
    assert "did you mean 'state'" in fake.run("list", "--select", "stat", code=2).err


def test_a_plan_changes_nothing(fake):
    assert fake.actions("create", "new", "-p", "web", "--test") == {"new": "create"}
    assert fake.actions("destroy", "base", "web", "--test") == {"web": "delete", "base": "delete"}
    assert "also those of web" in fake.errors("destroy", "base", "--test", code=1)
    assert "no terminal" in fake.errors("apply", "--map", fake.write("map", "web: [new]"), code=1)
    assert fake.json("list").keys() == {"base", "old", "web"}
    cycle = fake.write("map", "web: {a: {requires: [b]}, b: {requires: [a]}}")
    assert "in a cycle" in fake.errors("apply", "--map", cycle, code=2)


@pytest.mark.parametrize("name", ["../x", "a/b", ".", "a b", "$(x)", "a\nb", ""])
def test_a_name_that_could_lead_elsewhere_is_refused(fake, name):
    for arguments in (
        ["create", name, "-p", "web"],
        ["destroy", name, "--yes"],
        ["show", name],
        ["stop", name],
    ):
        assert "is not a container's name" in fake.errors(*arguments, code=2)


def test_a_host_that_cannot_be_listed_is_not_empty(fake):
    fake.write("bin/lxc-ls", "#!/bin/sh\necho out of order >&2; exit 1")
    assert "on local: out of order" in fake.errors("list", code=1)
    assert "it may be on local" in fake.errors("destroy", "web", "--yes", code=1)
    with pytest.raises(ValueError, match="cut short"):
        parse(b"path /p\n")


def test_no_cloud_or_http_code_is_loaded(fake):
    script = "import sys; from hotplate.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
    argv = [sys.executable, "-c", script, *fake.argv("create", "new", "-p", "web", "--test")]
    loaded = set(subprocess.run(argv, capture_output=True, text=True).stdout.splitlines()[-1].split())
    heavy = {
        "hotplate.cloud",
        "hotplate.hot",
        "requests",
        "http",
        "keystoneauth1",
        "jinja2",
        "cryptography",
        "rich",
    }
    assert "hotplate.engine" in loaded and not loaded & heavy

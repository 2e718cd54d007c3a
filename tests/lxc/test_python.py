import pytest

import hotplate
from tests.support.lxc_config import NO_NETWORK
from tests.support.world import actions


@pytest.mark.real
def test_the_public_calls(lxc, cloud, tmp_path):
    cloud.profiles(web={"clone_from": "base", **NO_NETWORK})
    fleet = hotplate.Lxc(tmp_path / "salt")
    assert actions(fleet.create("web", profile="web", test=True)) == {"web": "create"} and lxc.names() == [
        "base"
    ]
    fleet.create("web", profile="web")
    assert (lxc.state("web"), fleet.containers()["web"]["state"]) == ("RUNNING", "running")
    assert fleet.run("web", ["cat"], stdin=b"in").stdout == b"in"
    fleet.snapshot("web", name="clean")
    (tmp_path / "note").write_text("text")
    fleet.push("web", tmp_path / "note", "/note")
    assert fleet.pull("web", "/note", tmp_path / "back").destination.read_text() == "text"
    with pytest.raises(hotplate.Refused):
        fleet.restore("web")
    fleet.restore("web", allow_data_loss=True)
    assert fleet.run("web", ["cat", "/note"]).code != 0
    fleet.delete_snapshot("web", name="clean")
    fleet.switch("freeze", "web")
    assert (lxc.state("web"), fleet.show("web")["state"]) == ("FROZEN", "frozen")
    assert "busybox" in fleet.images()["host"]
    fleet.destroy("web")
    assert lxc.names() == ["base"]

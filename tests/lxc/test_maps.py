"""Real containers that leave a map, or that are in several."""

import pytest

from tests.support.lxc_config import NO_NETWORK

pytestmark = pytest.mark.real
STOPPED = {"clone_from": "base", "start": False, "lxc_conf": {"lxc.signal.halt": "SIGKILL"}, **NO_NETWORK}
AGREED = ("--yes", "--allow-data-loss")


def test_nothing_is_pruned_after_an_error(lxc, cloud):
    cloud.profiles(
        web=STOPPED,
        thin={**STOPPED, "clone_from": "kept", "snapshot": True},
        refused={**STOPPED, "clone_from": "busy"},
        failing={**STOPPED, "inline_script": ["exit 1"]},
    )

    def prune(*more, **members):
        site = cloud.write("map", {"web": ["kept"], **members})
        return "apply", "--map", site, "--prune", *AGREED, *more

    cloud.run(*prune(thin=["old"]))
    lxc.tool("copy", "base", "-N", "busy")
    lxc.tool("start", "busy")
    assert cloud.actions(*prune("--test", refused=["new"]), code=1) == {}
    errors = cloud.errors(*prune(refused=["new"]), code=1)
    assert "'busy' is running" in errors and "old: it is not pruned" in errors
    assert "also those of old" in cloud.errors(*prune("--replace", "kept"), code=1)
    assert "old: it was left alone, since it waits for new" in cloud.errors(*prune(failing=["new"]), code=1)
    assert lxc.names() == ["base", "busy", "kept", "new", "old"]
    assert cloud.actions(*prune()) == {"new": "delete", "old": "delete"}


def test_a_container_remembers_every_map(lxc, cloud):
    cloud.profiles(web=STOPPED)
    one, two = (cloud.write(name, {"web": ["both"]}) for name in ("one", "two"))
    for flag in ("--yes", "--check"):
        for site in (one, two):
            cloud.run("apply", "--map", site, flag)
    cloud.run("create", "both", "-p", "web", "--replace", "both", *AGREED)
    assert cloud.json("show", "both")["maps"] == [str(one), str(two)]
    (notice,) = cloud.json("destroy", "--map", one, "--test")["notices"]
    assert notice == f"both: it is destroyed although it also belongs to {two}"

    for site in (one, two):
        cloud.write(site, {"web": ["other"]})
    assert (
        f"it stays, since it also belongs to {two}"
        in cloud.run("apply", "--map", one, "--prune", "--yes").out
    )
    assert cloud.json("show", "both")["maps"] == [str(two)] and lxc.state("both") == "STOPPED"
    cloud.run("apply", "--map", one, "--prune", "--check")
    cloud.run("apply", "--map", two, "--prune", *AGREED)
    assert lxc.names() == ["base", "other"]

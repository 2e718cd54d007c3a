"""The example stack through its whole life, as an ordinary member, judged at each step by the cloud."""

from tests.support.api import eventually
from tests.support.web import image_url
from tests.support.world import ROOT

TEMPLATE = ROOT / "examples/web-tier.yaml"


def test_the_web_tier(world):
    api = world.api
    world.stack("web")  # so that it is cleaned up if this fails

    def run(command, *arguments, code=0):
        ran = world.cli(command, "web", *arguments, "--json")
        assert ran.code == code, ran.err
        return {change["address"]: change["action"] for change in ran.json["changes"]}

    def ids():
        return {
            entry["address"]: entry["id"] for entry in world.cli("show", "web", "--json").json["resources"]
        }

    def server(address):
        return api.one("compute", f"servers/{made[address]}")

    inputs = ("-t", TEMPLATE, "--parameter", f"image_url={image_url('web')}")
    assert set(run("apply", *inputs, "--yes").values()) == {"create"}
    made = ids()
    assert api.one("image", f"images/{made['image']}")["status"] == "active"
    for address in ("web", "worker"):
        assert (server(address)["status"], server(address)["image"]["id"]) == ("ACTIVE", made["image"])
    assert api.one("volume", f"volumes/{made['data']}")["attachments"][0]["server_id"] == made["worker"]
    public = api.one("network", f"floatingips/{made['address']}")
    assert (public["port_id"], public["router_id"]) == (made["web_port"], made["router"])
    assert world.cli("output", "web", "url").out == f"http://{public['floating_ip_address']}/\n"
    assert run("plan", *inputs, "--check") == {}

    assert run("apply", "--existing", "--parameter", "web_flavor=m1.small", "--yes") == {"web": "resize"}
    assert (server("web")["status"], server("web")["flavor"]["original_name"]) == ("ACTIVE", "m1.small")

    rebuild = ("--existing", "--parameter", "worker_image=cirros", "--parameter", "data_size=2", "--yes")
    run("apply", *rebuild, code=1)
    assert api.one("volume", f"volumes/{made['data']}")["size"] == 1
    assert run("apply", *rebuild, "--allow-data-loss") == {"worker": "rebuild", "data": "update"}
    assert server("worker")["image"]["id"] == api.list("image", "images", name="cirros")[0]["id"]
    assert api.one("volume", f"volumes/{made['data']}")["size"] == 2

    for command, status in (("suspend", "SUSPENDED"), ("resume", "ACTIVE")):
        assert run(command, "--yes") == {"web": command, "worker": command}
        assert (server("web")["status"], server("worker")["status"]) == (status, status)
    assert run("drift") == {} and ids() == made

    def rules():
        return api.list(
            "network", "security-group-rules", security_group_id=made["firewall"], direction="ingress"
        )

    api.post("compute", f"servers/{made['web']}/metadata", {"metadata": {"role": "tampered"}})
    api.delete("network", f"security-group-rules/{rules()[0]['id']}")
    api.put("network", f"floatingips/{made['address']}", {"floatingip": {"port_id": None}})
    api.delete("compute", f"servers/{made['worker']}/os-volume_attachments/{made['data']}")
    eventually(lambda: api.one("volume", f"volumes/{made['data']}")["status"] == "available")
    mending = {"web": "update", "firewall": "update", "address": "update", "data_on_worker": "create"}
    assert run("drift", code=3) == mending
    assert run("apply", "--existing", "--yes") == mending
    assert server("web")["metadata"] == {"role": "web"}
    assert sorted(rule["port_range_min"] for rule in rules()) == [22, 80]
    assert api.one("network", f"floatingips/{made['address']}")["port_id"] == made["web_port"]
    assert api.one("volume", f"volumes/{made['data']}")["status"] == "in-use"
    assert run("drift") == {} and ids() == made

    assert set(run("destroy", "--yes")) == set(made)
    assert world.leftovers() == []

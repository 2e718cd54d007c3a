"""Real containers on bridges in a private network namespace."""

import pytest

from tests.support.lxc_config import Cloud

pytestmark = pytest.mark.real
PROFILES = """
web:
  provider: host
  clone_from: base
  network_profile: inside
  gateway: 10.77.0.1
no_gateway:
  extends: web
  lxc_conf_unset: [lxc.network.ipv4.gateway]
"""
MAP = """
web:
{% for number in (1, 2) %}
  - web{{ number }}:
      ip: 10.77.0.1{{ number }}
      mac: 52:54:00:10:20:3{{ number }}
      additional_ips:
        - {ip: 11.0.0.{{ number }}, netmask: 255.255.255.0, link: br1}
{% endfor %}
"""


def test_two_containers_on_two_bridges(hub, tmp_path):
    hub.add_bridge("br1", "11.0.0.254/24")
    hub.busybox()
    cloud = Cloud(tmp_path, hub)
    cloud.providers(host={"target": "local", "path": str(hub.path), "timeouts": {"stop": 5}})
    cloud.write("cloud.profiles.d/web.conf", PROFILES)
    cloud.write("lxc.profiles", {"lxc.network_profile": {"inside": {"eth0": {"link": "br0", "mtu": 1400}}}})

    def apply(text, code=0):
        return cloud.json("apply", "--map", cloud.write("map", text), "--yes", code=code)

    def actions(text):
        return {change["address"]: change["action"] for change in apply(text)["changes"]}

    def ping(name, address):
        return hub.tool("attach", name, "--", "ping", "-c1", "-W5", address, check=False).returncode == 0

    def gateways(name):
        routes = hub.attach(name, "ip", "route").splitlines()
        written = [line.split()[-1] for line in hub.config(name).splitlines() if "gateway" in line]
        assert written == [line.split()[2] for line in routes if line.startswith("default")]
        return written

    assert actions(MAP) == {"web1": "create", "web2": "create"}
    assert ping("web1", "10.77.0.12") and ping("web2", "10.77.0.11") and ping("web1", "11.0.0.2")
    link = hub.attach("web1", "ip", "link", "show", "eth0")
    assert "52:54:00:10:20:31" in link and "mtu 1400" in link and gateways("web1") == ["10.77.0.1"]
    row = cloud.json("list")["web2"]
    assert (row["public_ips"], row["private_ips"]) == (["11.0.0.2"], ["10.77.0.12"])
    assert actions(MAP) == {}

    pid = hub.pid("web1")
    assert actions("web: {web1: {ip: 10.77.0.21, gateway: 10.77.0.12}}") == {"web1": "update"}
    assert hub.pid("web1") == pid and ping("web2", "10.77.0.21") and gateways("web1") == ["10.77.0.12"]
    assert "10.77.0.11" not in hub.tool("info", "web1", "-i").stdout

    assert actions("no_gateway: {web1: {}, web3: {ip: 10.77.0.13}}") == {"web1": "update", "web3": "create"}
    assert gateways("web1") == gateways("web3") == [] and hub.pid("web1") == pid
    assert actions("no_gateway: {web1: {}, web3: {ip: 10.77.0.13}}") == {}

    assert actions("web: {web1: {nic_opts: {eth1: {disable: true}}}}") == {"web1": "resize"}
    assert "eth1" not in hub.attach("web1", "ip", "link") and ping("web2", "10.77.0.21")

    (error,) = apply("web: {web4: {ip: 10.77.0.14, bridge: missing0}}", code=1)["errors"]
    assert "missing0" in error["message"] and "bridge" in error["message"]

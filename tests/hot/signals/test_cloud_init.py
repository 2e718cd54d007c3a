"""Real cloud-init runs the user data that Nova was given, in a container with no network."""

import json
import os
import stat

import pytest

from tests.hot.signals.helpers import HANDLE, condition, listen_for_real, write_console
from tests.services.nova.helpers import server, user_data_of
from tests.support.lxc import lxc  # noqa: F401
from tests.support.sshd import wait_until
from tests.support.world import attr, ids, ref, resource

pytestmark = pytest.mark.real

SCRIPT = """#!/bin/sh -e
echo "grüß $(getent passwd ops | cut -d: -f6)" > /root/ran
NOTIFY --data-binary '{"id": "root", "data": "grüß"}'
# This one may not write to the console.
setpriv --reuid nobody --regid nogroup --clear-groups NOTIFY -k --data-binary '{"id": "nobody"}'
"""


def with_handle(text):
    return {"str_replace": {"template": text, "params": {"NOTIFY": attr("handle", "curl_cli")}}}


def boot(host, name, user_data):
    """Gives what the guest wrote to its console."""
    log = host.folder / f"{name}.console"
    root = host.debian(name, f"lxc.console.logfile = {log}\n")
    seed = root / "var/lib/cloud/seed/nocloud"
    seed.mkdir(parents=True)
    (seed / "meta-data").write_text(f"instance-id: {name}\n")
    (seed / "user-data").write_bytes(user_data)
    (root / "etc/cloud/cloud.cfg.d").mkdir(parents=True)
    (root / "etc/cloud/cloud.cfg.d/99-minimal.cfg").write_text("locale: false\n")  # this Debian has none
    # A whiteout, which hides the file that keeps cloud-init off.
    os.mknod(root / "etc/cloud/cloud-init.disabled", stat.S_IFCHR)
    assert "lxc.net.0.type = empty" in host.config(name)
    host.tool("start", name)
    wait_until((root / "var/lib/cloud/data/result.json").exists, "cloud-init to finish", 240)
    result = json.loads(host.attach(name, "cat", "/var/lib/cloud/data/result.json"))["v1"]
    assert result["datasource"].startswith("DataSourceNoCloud") and result["errors"] == []
    assert "169.254.169.254" not in (root / "var/log/cloud-init.log").read_text()
    return log.read_text(errors="replace")


@pytest.mark.exhaustive
def test_cloud_init_runs_it_and_its_signals_are_understood(sandbox_world, lxc):  # noqa: F811
    world, stack = sandbox_world, sandbox_world.stack()
    listen_for_real(world)
    config = {
        "write_files": [{"path": "/root/written", "content": "é"}],
        "runcmd": [with_handle("""NOTIFY --data-binary '{"id": "runcmd", "data": 1}'""")],
    }
    resources = {
        "handle": HANDLE,
        "plain": {**server(admin_user="ops", user_data=with_handle(SCRIPT)), "metadata": {"role": "db"}},
        "config": resource("Heat::CloudConfig", cloud_config=config),
        "script": resource("Heat::SoftwareConfig", config="#!/bin/sh\necho part > /root/ran"),
        "both": resource("Heat::MultipartMime", parts=[{"config": ref("config")}, {"config": ref("script")}]),
        "parts": server(user_data_format="SOFTWARE_CONFIG", admin_user="dev", user_data=ref("both")),
    }
    stack.apply(world.template(resources))
    for name in ("plain", "parts"):
        server_id = ids(stack)[name]
        write_console(world, server_id, boot(lxc, name, user_data_of(world, server_id)))

    assert lxc.attach("plain", "cat", "/root/ran") == "grüß /home/ops"
    assert "ops ALL=(ALL) NOPASSWD:ALL" in lxc.attach("plain", "cat", "/etc/sudoers.d/90-cloud-init-users")
    assert json.loads(lxc.attach("plain", "cat", "/var/lib/heat-cfntools/cfn-init-data")) == {"role": "db"}
    assert lxc.attach("parts", "cat", "/root/ran", "/root/written") == "part\né"
    assert lxc.attach("parts", "id", "-un", "dev") == "dev"

    outputs = {"data": {"value": attr("wait", "data")}}
    stack.apply(world.template({**resources, "wait": condition(count=3, timeout=1)}, outputs=outputs))
    assert json.loads(stack.output("data")) == {"root": "grüß", "nobody": None, "runcmd": 1}

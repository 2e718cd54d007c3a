"""What a real guest makes of the user data, key and files that Hotplate gives it. Each boot proves several things."""

import json
import socket

import pytest

from tests.support.api import eventually
from tests.support.guests import guests  # noqa: F401
from tests.support.world import LAB_DIR, actions, attr, ids, ref, resource

# ruff: noqa: F811
pytestmark = pytest.mark.real

NETWORK = {
    "net": resource("Neutron::Net"),
    "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.0.0.0/24"),
}
AWKWARD = "grüße 'a' \"b\" $c `d` \\n"


def server(guests, **properties):
    return resource(
        "Nova::Server", **{**guests.properties, "networks": [{"subnet": ref("subnet")}], **properties}
    )


def script(text, **handles):
    """Each keyword becomes the `curl_cli` of the handle that it names."""
    params = {word: attr(handle, "curl_cli") for word, handle in handles.items()}
    return {"str_replace": {"template": f"#!/bin/sh\n{text}\n", "params": params}}


def waits(name, kind="WaitCondition", count=1):
    return {
        f"{name}_handle": resource(f"Heat::{kind}Handle"),
        name: resource(f"Heat::{kind}", handle=ref(f"{name}_handle"), count=count, timeout=600),
    }


def apply(world, resources, *data_of):
    """Gives the stack, and the data of the signals that each of those waits has heard."""
    outputs = {name: {"value": attr(name, "data")} for name in data_of}
    stack = world.stack()
    stack.apply(world.template({**NETWORK, **resources}, outputs=outputs))
    return stack, {name: json.loads(value) for name, value in stack.outputs().items()}


def test_the_default_format_with_a_user_files_and_both_kinds_of_signal(lab_world, guests):
    text = """id -un >>/etc/ran; echo grüße >/var/www/index.html
BY_CONSOLE --data-binary '{"id": "root", "data": "grüße"}'
cat >/tmp/signal <<'END'
BY_CONSOLE --data-binary '{"id": "user", "data": "through sudo"}' 2>/dev/null
END
su operator1 -c 'sh /tmp/signal'
BY_SWIFT --data-binary '{"id": "curl", "data": "put"}'"""
    web = server(
        guests,
        name="web",
        admin_user="operator1",
        metadata={"role": "front"},
        personality={"/etc/app/settings": AWKWARD},
        user_data=script(text, BY_CONSOLE="console_handle", BY_SWIFT="swift_handle"),
    )
    web["metadata"] = {"for": AWKWARD}
    resources = {"web": web, **waits("console", count=2), **waits("swift", "SwiftSignal")}
    stack, heard = apply(lab_world, resources, "console", "swift")

    assert heard == {"console": {"root": "grüße", "user": "through sudo"}, "swift": {"curl": "put"}}
    guest = guests[ids(stack)["web"]]
    files = (
        "/etc/ran /etc/app/settings /var/lib/heat-cfntools/cfn-init-data /run/cloud-init/instance-data.json"
    )
    asked = guest.run(
        f"sudo sh -c 'hostname; ls /home; for f in {files}; do echo @@; cat $f; done'", "operator1"
    )
    names, ran, settings, for_cfn, instance = asked.split("@@\n")
    assert (names.split(), ran, settings) == (["web", "operator1"], "root\n", AWKWARD)
    assert json.loads(for_cfn) == {"for": AWKWARD}
    assert json.loads(instance)["ds"]["meta_data"]["meta"] == {"role": "front"}
    assert guest.get().content.decode() == "grüße\n"


@pytest.mark.exhaustive
def test_software_config_with_every_kind_of_part(lab_world, guests):
    def writes(word):
        return f"#!/bin/sh\necho {word} >>/etc/ran\n"

    cloud_config = {
        "write_files": [{"path": "/etc/written", "content": AWKWARD}],
        "runcmd": ["echo runcmd >>/etc/ran"],
    }
    parts = [
        {"config": ref("cloud")},
        {"config": ref("first")},
        {"config": ref("inner"), "type": "multipart"},
    ]
    resources = {
        "cloud": resource("Heat::CloudConfig", cloud_config=cloud_config),
        "first": resource("Heat::SoftwareConfig", config=writes("först")),
        "last": resource("Heat::SoftwareConfig", config=script("NOTIFY", NOTIFY="ready_handle")),
        "inner": resource(
            "Heat::MultipartMime", parts=[{"config": writes("inner")}, {"config": ref("last")}]
        ),
        "all": resource("Heat::MultipartMime", parts=parts),
        "web": server(
            guests, user_data_format="SOFTWARE_CONFIG", user_data=ref("all"), admin_user="operator1"
        ),
        **waits("ready"),
    }
    stack, heard = apply(lab_world, resources, "ready")

    assert heard == {"ready": {"1": None}}
    asked = guests[ids(stack)["web"]].run("cat /etc/ran /etc/written", "operator1")
    assert asked == f"först\ninner\nruncmd\n{AWKWARD}"


@pytest.mark.exhaustive
def test_raw_user_data_through_a_stop_a_rebuild_and_a_delete(lab_world, guests):
    def template(user_data):
        web = server(
            guests,
            user_data_format="RAW",
            user_data=user_data,
            user_data_update_policy="REBUILD",
        )
        return lab_world.template({**NETWORK, "web": web})

    def act(action, status):
        lab_world.api.post("compute", f"servers/{guest.id}/action", {action: None})
        eventually(lambda: lab_world.api.one("compute", f"servers/{guest.id}")["status"] == status)

    stack, text = lab_world.stack(), "#cloud-config\nruncmd: ['echo one >>/etc/ran']\n"
    stack.apply(template(text))
    guest = guests[ids(stack)["web"]]
    assert guest.run("sudo cat /var/lib/cloud/instance/user-data.txt /etc/ran") == f"{text}one\n"

    port = guest.port(80)
    act("os-stop", "SHUTOFF")
    eventually(lambda: not port_open(port))
    act("os-start", "ACTIVE")
    assert guest.run("cat /etc/ran") == "one\n"

    (lab_world.folder / "from-windows.sh").write_text("\ufeff#!/bin/sh\r\necho two >>/etc/ran\r\n")
    assert actions(stack.apply(template({"get_file": "from-windows.sh"}), allow_data_loss=True)) == {
        "web": "rebuild"
    }
    assert guest.run("sudo cat /etc/ran") == "two\n"

    port = guest.port(80)
    assert (LAB_DIR / "data/health" / guest.id).read_text() == f"port {port}\n"
    stack.destroy()
    eventually(lambda: not port_open(port))


def port_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

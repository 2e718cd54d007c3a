import hashlib

from tests.support.scenario import Scenario, Update, at
from tests.support.web import image_url, qcow2

KERNEL = "3f2a9c1e-7b54-4d08-a6e1-90c2d5b8f417"


def shared_and_inactive(probe):
    members = probe.api.list("image", f"images/{probe.id}/members")
    assert sorted(member["member_id"] for member in members) == ["one", "two"]
    image = probe.body
    assert {"b", "c"} == {tag for tag in image["tags"] if not tag.startswith("hp1-")}
    assert not image.keys() & {"os_distro", "dropped"}
    return {"status": "deactivated", "name": "renamed", "min_ram": 64, "a/b~c": "2", "kernel_id": KERNEL}


SCENARIO = Scenario(
    "OS::Glance::WebImage",
    {
        "name": "{unique}",
        "location": image_url(),
        "disk_format": "qcow2",
        "container_format": "bare",
        "tags": ["a", "b"],
        "os_distro": "debian",
        "extra_properties": {"dropped": "x", "a/b~c": 1},
    },
    fetch=at("image", "images"),
    expect={"status": "active", "visibility": "private", "os_distro": "debian", "a/b~c": "1"},
    updates=[
        Update(
            {
                "name": "renamed",
                "tags": ["c", "b"],
                "os_distro": None,
                "min_ram": 64,
                "kernel_id": KERNEL,
                "extra_properties": {"a/b~c": 2},
                "visibility": "shared",
                "members": ["two", "one"],
                "active": False,
            },
            "update",
            shared_and_inactive,
        ),
        Update(
            {"visibility": "community", "members": None, "active": True},
            "update",
            {"status": "active", "visibility": "community"},
        ),
        Update(
            {"location": image_url("new"), "visibility": None},
            "replace",
            {"status": "active", "checksum": hashlib.md5(qcow2("new")).hexdigest()},
        ),
    ],
    tamper=lambda probe: probe.api.post("image", f"images/{probe.id}/actions/deactivate"),
    is_sampled=False,
)

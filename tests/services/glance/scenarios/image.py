from tests.support.scenario import Scenario, Update, at
from tests.support.web import image_url

SCENARIO = Scenario(
    "OS::Glance::Image",
    {
        "name": "{unique}",
        "location": image_url(),
        "disk_format": "qcow2",
        "container_format": "bare",
        "extra_properties": {"hw_disk_bus": "scsi"},
    },
    fetch=at("image", "images"),
    expect={"status": "active", "visibility": "private", "hw_disk_bus": "scsi"},
    updates=[Update({"is_public": True, "tags": ["a"]}, "update", {"visibility": "public"})],
    tamper=lambda probe: probe.api.delete("image", f"images/{probe.id}/tags/a"),
    admin=True,
)

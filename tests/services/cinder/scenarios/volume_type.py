from tests.support.scenario import Scenario, Update, at


def private(probe):
    access = probe.api.list("volume", f"types/{probe.id}/os-volume-type-access")
    assert [entry["project_id"] for entry in access] == [probe.world.project_id]
    assert probe.body["extra_specs"] == {"a": "3"}
    return {"is_public": False, "name": f"{probe.world.unique}-new"}


SCENARIO = Scenario(
    "OS::Cinder::VolumeType",
    {"name": "{unique}", "description": "first", "metadata": {"a": 1, "b": "2"}},
    fetch=at("volume", "types"),
    expect={"is_public": True, "extra_specs": {"a": "1", "b": "2"}},
    updates=[
        Update(
            {"name": "{unique}-new", "metadata": {"a": "3"}, "is_public": False, "projects": ["{unique}"]},
            "update",
            private,
        ),
        Update({"is_public": None, "projects": None, "description": None}, "update", {"is_public": True}),
    ],
    tamper=lambda probe: probe.api.delete("volume", f"types/{probe.id}/extra_specs/a"),
    admin=True,
)

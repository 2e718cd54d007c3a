from tests.support.scenario import Scenario, Update, at


def grown(probe):
    assert "dropped" not in probe.body["metadata"]
    return {"size": 2, "name": "data", "description": "", "metadata": {"a": "2", "readonly": "True"}}


SCENARIO = Scenario(
    "OS::Cinder::Volume",
    {"size": 1, "description": "first", "metadata": {"a": 1, "dropped": "x"}},
    fetch=at("volume", "volumes"),
    expect={"status": "available", "size": 1, "description": "first", "metadata": {"a": "1"}},
    updates=[
        Update(
            {"size": 2, "name": "data", "description": None, "metadata": {"a": 2}, "read_only": True},
            "update",
            grown,
        ),
        Update(
            {"image": "cirros", "size": 1, "read_only": None},
            "replace",
            {"status": "available", "size": 1, "bootable": "true", "metadata": {"a": "2"}},
        ),
    ],
    tamper=lambda probe: probe.api.delete("volume", f"volumes/{probe.id}/metadata/a"),
    is_sampled=False,
)

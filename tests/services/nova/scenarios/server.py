from tests.support.scenario import Scenario, Update, at

SCENARIO = Scenario(
    "OS::Nova::Server",
    {
        "name": "one",
        "image": "cirros",
        "flavor": "m1.tiny",
        "networks": [{"allocate_network": "none"}],
        "metadata": {"role": "web", "ports": [80, 443]},
        "tags": ["a"],
    },
    fetch=at("compute", "servers"),
    expect={"status": "ACTIVE", "name": "one", "metadata": {"role": "web", "ports": "[80, 443]"}},
    updates=[
        Update({"name": "two", "metadata": None, "tags": None}, "update", {"name": "two", "metadata": {}}),
        Update(
            {"flavor": "m1.small"}, "resize", {"status": "ACTIVE", "flavor": {"original_name": "m1.small"}}
        ),
        Update(
            {"user_data": "#!/bin/sh", "user_data_update_policy": "REBUILD"}, "rebuild", {"status": "ACTIVE"}
        ),
        Update({"config_drive": "True"}, "replace", {"name": "two", "config_drive": "True"}),
    ],
    tamper=lambda probe: probe.api.put("compute", f"servers/{probe.id}", {"server": {"name": "other"}}),
)

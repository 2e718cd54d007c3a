from tests.support.scenario import Scenario, Update, at

SCENARIO = Scenario(
    "OS::Nova::Flavor",
    {"name": "{unique}", "ram": 256, "vcpus": 1, "extra_specs": {"a": "1", "b": 2}},
    fetch=at("compute", "flavors"),
    expect={"ram": 256, "disk": 0, "extra_specs": {"a": "1", "b": "2"}},
    updates=[
        Update({"extra_specs": None}, "update", {"extra_specs": {}}),
        Update(
            {"ram": 512, "is_public": False, "extra_specs": {"c": "x"}},
            "replace",
            {"ram": 512, "os-flavor-access:is_public": False, "extra_specs": {"c": "x"}},
        ),
    ],
    tamper=lambda probe: probe.api.delete("compute", f"flavors/{probe.id}/os-extra_specs/c"),
    admin=True,
)

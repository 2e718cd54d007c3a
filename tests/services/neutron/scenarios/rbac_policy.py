from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource

ONE, OTHER, THIRD = "1" * 32, "2" * 32, "3" * 32

SCENARIO = Scenario(
    "OS::Neutron::RBACPolicy",
    {"object_type": "network", "object_id": ref("net"), "action": "access_as_shared", "target_tenant": ONE},
    around={"net": resource("Neutron::Net"), "group": resource("Neutron::SecurityGroup")},
    fetch=at("network", "rbac-policies"),
    expect=lambda probe: {"object_id": probe.ids["net"], "target_tenant": ONE},
    updates=[
        Update({"target_tenant": OTHER}, "update", {"target_tenant": OTHER}),
        Update(
            {"object_type": "security_group", "object_id": ref("group")},
            "replace",
            lambda probe: {"object_id": probe.ids["group"], "target_tenant": OTHER},
        ),
    ],
    tamper=lambda probe: probe.api.put(
        "network", f"rbac-policies/{probe.id}", {"rbac_policy": {"target_tenant": THIRD}}
    ),
    is_sampled=False,
)

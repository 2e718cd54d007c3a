from tests.services.zun.helpers import NETWORK, SETTINGS, addresses
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref


def has_moved(probe):
    assert addresses(probe.body) == ["10.8.0.200"]
    return {"name": "web", "memory": "256", "cpu": 0.5}


SCENARIO = Scenario(
    "OS::Zun::Container",
    {**SETTINGS, "command": "nginx -g 'daemon off;'", "restart_policy": "on-failure:3"},
    around=NETWORK,
    fetch=at("zun", "containers"),
    remove=lambda probe: probe.api.delete("zun", f"containers/{probe.id}?stop=true"),
    expect={
        "status": "Running",
        "command": ["nginx", "-g", "daemon off;"],
        "restart_policy": {"Name": "on-failure", "MaximumRetryCount": "3"},
    },
    updates=[
        Update(
            {
                "name": "web",
                "memory": 256,
                "cpu": 0.5,
                "networks": [{"network": ref("net"), "fixed_ip": "10.8.0.200"}],
            },
            "update",
            has_moved,
        ),
        Update(
            {"environment": {"WORKERS": 4}}, "replace", {"environment": {"WORKERS": "4"}, "memory": "256"}
        ),
    ],
    tamper=lambda probe: probe.api.call("PATCH", "zun", f"containers/{probe.id}", json={"memory": 128}),
)

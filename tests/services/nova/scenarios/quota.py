from tests.support.scenario import Scenario, Update


def read(probe, suffix=""):
    return probe.api.one("compute", f"os-quota-sets/{probe.id}{suffix}", version="2.1")


def fetch(probe):
    floating_ips = probe.api.one("network", f"quotas/{probe.id}")["floatingip"]
    return None if read(probe) == read(probe, "/defaults") else {**read(probe), "floating_ips": floating_ips}


def remove(probe):
    probe.api.delete("compute", f"os-quota-sets/{probe.id}")
    probe.api.delete("network", f"quotas/{probe.id}")


SCENARIO = Scenario(
    "OS::Nova::Quota",
    {"project": "{unique}", "cores": "7", "ram": -1, "floating_ips": 3, "injected_files": 2},
    fetch=fetch,
    expect={"cores": 7, "ram": -1, "floating_ips": 3, "injected_files": 2},
    updates=[
        Update(
            {"cores": 0, "ram": None},
            "update",
            lambda probe: {"cores": 0, "ram": read(probe, "/defaults")["ram"], "floating_ips": 3},
        )
    ],
    tamper=lambda probe: probe.api.put("compute", f"os-quota-sets/{probe.id}", {"quota_set": {"cores": 9}}),
    remove=remove,
    admin=True,
    is_sampled=False,
)

from tests.support.scenario import Scenario, Update, at


def has_the_rule(probe):
    group = probe.api.one("compute", f"os-server-groups/{probe.id}", version="2.64")
    assert (group["policy"], group["rules"]) == ("anti-affinity", {"max_server_per_host": 2})


SCENARIO = Scenario(
    "OS::Nova::ServerGroup",
    {"name": "{unique}", "policies": ["affinity"]},
    fetch=at("compute", "os-server-groups"),
    expect={"policies": ["affinity"]},
    updates=[Update({"policies": None, "rules": {"max_server_per_host": 2}}, "replace", has_the_rule)],
)

from tests.support.scenario import Scenario, Update
from tests.support.world import ref, resource


def fetch(probe):
    body = probe.api.one("dns", f"reverse/floatingips/{probe.id}")
    return body if body and body["ptrdname"] else None


def point(name):
    return lambda probe: probe.api.call(
        "PATCH", "dns", f"reverse/floatingips/{probe.id}", json={"ptrdname": name}
    )


SCENARIO = Scenario(
    "Hotplate::Designate::PTRRecord",
    {"floating_ip": ref("a"), "ptrdname": "mail.example.org.", "ttl": 60},
    around={name: resource("Neutron::FloatingIP", floating_network="public") for name in "ab"},
    fetch=fetch,
    remove=point(None),
    expect={"ptrdname": "mail.example.org.", "ttl": 60, "status": "ACTIVE"},
    updates=[
        Update({"description": "mail"}, "update", {"ptrdname": "mail.example.org.", "ttl": 60}),
        Update(
            {"ptrdname": "mx.example.org.", "ttl": None},
            "update",
            {"ptrdname": "mx.example.org.", "ttl": 3600},
        ),
        Update({"floating_ip": ref("b")}, "replace", lambda probe: {"id": f"RegionOne:{probe.ids['b']}"}),
    ],
    tamper=point("other.example.org."),
    is_sampled=False,
)

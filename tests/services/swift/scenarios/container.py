from tests.support.scenario import Scenario, Update


def fetch(probe):
    reply = probe.api.request("HEAD", "swift", probe.id)
    if reply.status_code == 404:
        return None
    headers = {name.lower(): value.encode("latin-1").decode() for name, value in reply.headers.items()}
    return {
        "read": headers.get("x-container-read"),
        "colour": headers.get("x-container-meta-main-colour"),
        "owner": probe.api.request("HEAD", "swift", "").headers.get("X-Account-Meta-Owner"),
    }


SCENARIO = Scenario(
    "OS::Swift::Container",
    {
        "X-Container-Read": ".r:*, .rlistings",
        "X-Container-Meta": {"Main_Colour": "grün"},
        "X-Account-Meta": {"Owner": 7},
    },
    fetch=fetch,
    remove=lambda probe: probe.api.delete("swift", probe.id),
    expect={"read": ".r:*,.rlistings", "colour": "grün", "owner": "7"},
    updates=[
        Update(
            {
                "X-Container-Read": None,
                "X-Container-Meta": None,
                "X-Account-Meta": None,
                "PurgeOnDelete": True,
            },
            "update",
            {"read": None, "colour": None, "owner": None},
        ),
        Update(
            {"name": "my files é", "X-Container-Meta": {"main-colour": "red"}}, "replace", {"colour": "red"}
        ),
    ],
    tamper=lambda probe: probe.api.post("swift", probe.id, headers={"X-Container-Meta-Main-Colour": "blue"}),
)

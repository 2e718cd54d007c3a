from tests.services.trove.helpers import databases, inside, user

PASSING = ("service_status_updated", "replicas")


def draw(g, d):
    names = g("databases", ("shop",), ("shop", "stock"), ("stock",), ())
    own = {
        "flavor": g("flavor", "m1.tiny", "m1.small"),
        "size": 1,
        "datastore_type": g("datastore", "mysql", "mariadb"),
    }
    contents = {"databases": databases(*names)} if names else {}
    if names and (host := g("host", "%", "10.0.0.1", None)):
        granted = names[: g("grants", 1, 2)]
        contents["users"] = [user(*granted, host=host, password=g("password", "open sesame", "swordfish"))]
    source = d.add("source", "Trove::Instance", **own, **contents, **g.maybe("source", name=["books"]))
    if g("replica", False, True):
        d.add(
            "replica",
            "Trove::Instance",
            flavor=g("replica.flavor", "m1.tiny", "m1.small"),
            size=1,
            replica_of=source,
        )


def objects(api):
    """Neither cloud replicates what a source gains later."""
    found = [
        {key: body[key] for key in body if key not in PASSING}
        for body in api.list("trove", "instances/detail")
    ]
    return {"instances": [body if "replica_of" in body else body | inside(api, body["id"]) for body in found]}

RULES = [[{"service": "compute", "method": method, "path": "/v2.1/servers"}] for method in ("GET", "POST")]


def draw(g, d):
    for address, name in g.distinct("names", ("one", "two"), "ci", "backup", "probe").items():
        own = g.maybe(address, roles=[["reader"]], description=["x"], unrestricted=[True], access_rules=RULES)
        own |= g.maybe(address, expires_at=["2099-01-01T00:00:00Z"])
        d.add(address, "Hotplate::Keystone::ApplicationCredential", name=name, **own)
    if g("keys", True, False):
        d.add("keys", "Hotplate::Keystone::EC2Credential")


def objects(api):
    path = f"users/{api.user_id}"
    keys = api.list("identity", f"{path}/credentials/OS-EC2")
    return {
        "application credentials": api.list("identity", f"{path}/application_credentials"),
        "EC2 credentials": [{"id": each["access"], "project": each["tenant_id"]} for each in keys],
    }

from tests.support.api import eventually
from tests.support.world import resource

PASSWORD = "open sesame"
SIZES = {"flavor": "m1.tiny", "size": 1}


def instance(**properties):
    return resource("Trove::Instance", **{**SIZES, **properties})


def databases(*names):
    return [{"name": name} for name in names]


def user(*names, **properties):
    return {"name": "clerk", "password": PASSWORD, "databases": list(names), **properties}


def inside(api, instance_id):
    """The names of its databases, and what each user may use."""
    users = api.list("trove", f"instances/{instance_id}/users")
    return {
        "databases": [each["name"] for each in api.list("trove", f"instances/{instance_id}/databases")],
        "users": {
            f"{each['name']}@{each['host']}": sorted(db["name"] for db in each["databases"]) for each in users
        },
    }


def add_database(api, instance_id, name):
    api.post("trove", f"instances/{instance_id}/databases", {"databases": databases(name)})
    eventually(lambda: name in inside(api, instance_id)["databases"])

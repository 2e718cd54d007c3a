from tests.services.trove.helpers import SIZES, databases, inside, user
from tests.support.api import eventually
from tests.support.scenario import Scenario, Update, at


def fetch(probe):
    body = probe.api.one("trove", f"instances/{probe.id}")
    return {**body, **inside(probe.api, probe.id)} if body and body["status"] == "ACTIVE" else body


def drop_database(probe):
    probe.api.delete("trove", f"instances/{probe.id}/databases/stock")
    eventually(lambda: probe.body["databases"] == [])


def is_resized(probe):
    assert probe.api.one("compute", f"flavors/{probe.body['flavor']['id']}")["name"] == "m1.small"
    return {"volume": {"size": 2}, "name": "books"}


def has_moved(probe):
    assert probe.body["users"] == {"clerk@10.0.0.%": ["stock"]}
    return {"databases": ["stock"]}


SCENARIO = Scenario(
    "OS::Trove::Instance",
    {**SIZES, "databases": databases("shop"), "users": [user("shop")]},
    fetch=fetch,
    remove=at("trove", "instances").remove,
    expect={
        "status": "ACTIVE",
        "datastore": {"type": "mysql"},
        "databases": ["shop"],
        "users": {"clerk@%": ["shop"]},
    },
    updates=[
        Update({"name": "books", "flavor": "m1.small", "size": 2}, "resize", is_resized),
        Update(
            {"databases": databases("stock"), "users": [user("stock", host="10.0.0.%")]}, "update", has_moved
        ),
        Update(
            {"datastore_type": "mariadb"},
            "replace",
            {"datastore": {"type": "mariadb"}, "databases": ["stock"]},
        ),
    ],
    tamper=drop_database,
)

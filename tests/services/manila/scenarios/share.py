from tests.services.manila.helpers import access, rule
from tests.support.api import eventually
from tests.support.scenario import Scenario, Update, at

STORED = at("manila", "shares")


def fetch(probe):
    body = STORED(probe)
    return body and {**body, "access": access(probe.api, probe.id) if body["status"] == "available" else None}


def having(rules, **more):
    def expect(probe):
        assert probe.body["access"] == rules
        return {"status": "available", **more}

    return expect


def let_another_in(probe):
    probe.api.post("manila", f"shares/{probe.id}/action", {"allow_access": rule("mallory", kind="user")})
    eventually(lambda: probe.body["access"]["mallory"] == "rw")


SCENARIO = Scenario(
    "OS::Manila::Share",
    {
        "share_protocol": "NFS",
        "size": 1,
        "metadata": {"a": 1},
        "access_rules": [rule("192.0.2.1"), rule("192.0.2.2")],
    },
    fetch=fetch,
    remove=STORED.remove,
    expect=having({"192.0.2.1": "rw", "192.0.2.2": "rw"}, size=1, metadata={"a": "1"}),
    updates=[
        Update(
            {"size": 2, "name": "files", "metadata": {"b": 2}, "access_rules": [rule("192.0.2.1", "ro")]},
            "update",
            having({"192.0.2.1": "ro"}, size=2, name="files", metadata={"b": "2"}),
        ),
        Update(
            {"share_protocol": "CIFS", "access_rules": [rule("alice", kind="user")]},
            "replace",
            having({"alice": "rw"}, share_proto="CIFS", size=2),
        ),
        Update({"access_rules": []}, "update", having({})),
    ],
    tamper=let_another_in,
)

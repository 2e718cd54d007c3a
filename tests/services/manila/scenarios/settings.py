from tests.services.manila.helpers import services_of
from tests.services.neutron.helpers import SUBNET
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource


def edit(path, key, **changes):
    return lambda probe: probe.api.put("manila", f"{path}/{probe.id}", {key: changes})


def checking_users_in(*addresses):
    def expect(probe):
        assert services_of(probe.api, probe.id) == sorted(probe.ids[address] for address in addresses)
        return {"neutron_net_id": probe.ids["net"], "neutron_subnet_id": probe.ids["subnet"]}

    return expect


def share_type(probe):
    reply = probe.api.request("GET", "manila", f"types/{probe.id}")
    return None if reply.status_code == 404 else reply.json()["share_type"]


def with_specs(servers, snapshots, **specs):
    def expect(probe):
        given = {"driver_handles_share_servers": servers, "snapshot_support": snapshots}
        assert probe.body["extra_specs"] == given | specs

    return expect


SCENARIOS = [
    Scenario(
        "OS::Manila::ShareNetwork",
        {"neutron_subnet": ref("subnet"), "security_services": [ref("one")]},
        around={**SUBNET, **dict.fromkeys(("one", "two"), resource("Manila::SecurityService", type="ldap"))},
        fetch=at("manila", "share-networks"),
        expect=checking_users_in("one"),
        updates=[
            Update({"security_services": [ref("two")], "name": "n"}, "update", checking_users_in("two")),
            Update({"security_services": None}, "update", checking_users_in()),
        ],
        tamper=edit("share-networks", "share_network", name="other"),
        is_sampled=False,
    ),
    Scenario(
        "OS::Manila::SecurityService",
        {"type": "ldap", "server": "192.0.2.5", "user": "reader", "password": "swordfish"},
        fetch=at("manila", "security-services"),
        expect={"type": "ldap", "server": "192.0.2.5", "user": "reader", "password": "swordfish"},
        updates=[
            Update(
                {"password": "open sesame", "user": None}, "update", {"password": "open sesame", "user": ""}
            ),
            Update({"type": "kerberos"}, "replace", {"type": "kerberos", "password": "open sesame"}),
        ],
        tamper=edit("security-services", "security_service", server="192.0.2.6"),
        is_sampled=False,
    ),
    Scenario(
        "OS::Manila::ShareType",
        {"name": "{unique}", "driver_handles_share_servers": False, "extra_specs": {"a": 1}},
        fetch=share_type,
        remove=at("manila", "types").remove,
        expect=with_specs("False", "True", a="1"),
        updates=[
            Update({"extra_specs": {"b": 2}}, "update", with_specs("False", "True", b="2")),
            Update({"snapshot_support": False}, "update", with_specs("False", "False", b="2")),
            Update({"is_public": False}, "update", {"share_type_access:is_public": False}),
            Update({"driver_handles_share_servers": True}, "replace", with_specs("True", "False", b="2")),
        ],
        tamper=lambda probe: probe.api.delete("manila", f"types/{probe.id}/extra_specs/b"),
        is_sampled=False,
        admin=True,
    ),
]

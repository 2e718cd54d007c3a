from tests.services.neutron.helpers import SUBNET
from tests.support.world import ref, resource

SERVED = {**SUBNET, "storage": resource("Manila::ShareNetwork", neutron_subnet=ref("subnet"))}


def share(**properties):
    return resource("Manila::Share", **{"share_protocol": "NFS", "size": 1, **properties})


def rule(address, level=None, kind="ip"):
    return {"access_type": kind, "access_to": address, **({"access_level": level} if level else {})}


def access(api, share_id):
    """Each rule's client, with its level, or else its state."""
    rules = api.list("manila", "share-access-rules", share_id=share_id)
    return {
        each["access_to"]: each["access_level" if each["state"] == "active" else "state"] for each in rules
    }


def services_of(api, network):
    listed = api.list("manila", "security-services/detail")
    return sorted(service["id"] for service in listed if network in service["share_networks"])

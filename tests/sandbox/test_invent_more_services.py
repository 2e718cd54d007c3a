"""A template that only names what Octavia, Manila and Magnum have."""

import pytest

from hotplate import HotplateError
from tests.services.magnum.helpers import cluster_template
from tests.services.manila.helpers import share
from tests.support.world import actions, resource

CONSTRAINTS = """
    magnum.cluster_template manila.share_network manila.share_snapshot manila.share_type neutron.lbaas.provider
    octavia.availabilityzone octavia.availabilityzoneprofile octavia.flavor octavia.flavorprofile octavia.l7policy
""".split()  # noqa: SIM905


def test_it_is_applied_with_what_is_made_up(sandbox_world):
    chosen = {"flavor": "big", "provider": "ovn", "availability_zone": "east"}
    resources = {
        "balancer": resource("Octavia::LoadBalancer", vip_subnet="theirs", **chosen),
        "member": resource("Octavia::PoolMember", pool="web", address="192.0.2.1", protocol_port=80),
        "rule": resource(
            "Neutron::LBaaS::L7Rule", l7policy="api", type="PATH", compare_type="REGEX", value="a"
        ),
        "storage": resource("Manila::ShareNetwork", security_services=["ldap", "kerberos"]),
        "plain": share(share_type="gold"),
        "served": share(share_type="gold", share_network="theirs"),
        "copy": share(snapshot="nightly"),
        "settings": cluster_template(image="fedora-coreos"),
        "cluster": resource("Magnum::Cluster", cluster_template="k8s"),
    }
    stack, template = sandbox_world.stack(sandbox_strict=False), sandbox_world.template(resources)
    assert actions(stack.apply(template)) == dict.fromkeys(resources, "create")
    assert actions(stack.plan(template)) == {}
    assert actions(stack.destroy()) == dict.fromkeys(resources, "delete")


def test_the_constraints_are_checked(sandbox_world):
    parameters = {
        f"p{number}": {
            "type": "string",
            "default": f"no-{name}",
            "constraints": [{"custom_constraint": name}],
        }
        for number, name in enumerate(CONSTRAINTS)
    }
    with pytest.raises(HotplateError) as raised:
        sandbox_world.stack(admin=True).plan(sandbox_world.template({}, parameters=parameters))
    assert [name for name in CONSTRAINTS if f"'no-{name}'" not in str(raised.value)] == []

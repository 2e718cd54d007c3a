"""The order of policies, and certificates from Barbican."""

import datetime
import itertools

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from hotplate import HotplateError
from hotplate.services.octavia.l7.order import arranged, moves
from tests.services.neutron.helpers import SUBNET, balanced
from tests.support.world import actions, ids, ref, resource

PARTS = {**SUBNET, **{name: part for name, part in balanced().items() if name != "pool"}}


def test_moves_reach_the_order_and_touch_only_policies_with_a_position():
    for order, places in itertools.product(
        itertools.permutations("abcxy"), [(1, 2, 3), (2, 4, 5), (30, 2, 2)]
    ):
        positions, now = dict(zip("abc", places, strict=True)), list(order)
        for policy, position in moves(order, positions):
            assert policy in positions
            now.remove(policy)
            now.insert(position - 1, policy)
        assert now == arranged(order, positions) == arranged(now, positions)
    assert arranged("abxc", {"a": 30, "b": 20, "c": 1}) == list("cxba")


@pytest.mark.exhaustive_on_the_lab
def test_policies_end_in_the_order_of_their_positions(world):
    stack = world.stack()
    for positions, order in (
        ({"a": 3, "b": 2, "c": 1}, "cba"),
        ({"a": 10, "b": 30, "c": 20}, "acb"),
        ({"b": 1, "c": 20, "d": None}, "bdc"),
    ):
        policies = {
            name: resource(
                "Octavia::L7Policy", name=name, listener=ref("listener"), action="REJECT", position=position
            )
            for name, position in positions.items()
        }
        stack.apply(template := world.template({**PARTS, **policies}))
        found = sorted(world.api.list("load-balancer", "lbaas/l7policies"), key=lambda body: body["position"])
        assert "".join(body["name"] for body in found) == order
        assert actions(stack.plan(template)) == {}


@pytest.mark.exhaustive_on_the_lab
def test_a_plan_shows_only_the_policy_that_moves_and_in_declared_numbers(world):
    stack = world.stack()

    def template(**positions):
        common = {"listener": ref("listener"), "action": "REJECT"}
        made = {
            at: resource("Octavia::L7Policy", name=at, position=n, **common) for at, n in positions.items()
        }
        return world.template(PARTS | made)

    def shown(result):
        return {c.address: [(f.before, f.after) for f in c.fields] for c in result.changes}

    def order():
        found = sorted(world.api.list("load-balancer", "lbaas/l7policies"), key=lambda body: body["position"])
        return "".join(body["name"] for body in found)

    stack.apply(template(a=10, b=20, c=30))
    file = template(a=40, b=20, c=30)
    assert shown(stack.apply(file)) == {"a": [(10, 40)]}
    assert (order(), shown(stack.plan(file))) == ("bca", {})
    if not world.real:
        world.api.put("load-balancer", f"lbaas/l7policies/{ids(stack)['c']}", {"l7policy": {"position": 1}})
        assert shown(stack.plan(file)) == {"b": [(30, 20)], "c": [(20, 30)]}
        stack.apply(file)
        assert order() == "bca"


def certificate(name):
    """The resources of one, signed by itself."""
    key, now = rsa.generate_private_key(65537, 2048), datetime.datetime.now(datetime.timezone.utc)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"{name}.test")])
    made = x509.CertificateBuilder(
        subject, subject, key.public_key(), 1, now, now + datetime.timedelta(days=1)
    )
    pem = serialization.Encoding.PEM
    payloads = {
        "certificate": made.sign(key, hashes.SHA256()).public_bytes(pem),
        "private_key": key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ),
    }
    return {
        **{
            f"{name}_{part}": resource("Barbican::Secret", payload=data.decode())
            for part, data in payloads.items()
        },
        name: resource(
            "Barbican::CertificateContainer", **{f"{part}_ref": ref(f"{name}_{part}") for part in payloads}
        ),
    }


def test_a_listener_keeps_its_id_while_its_certificate_is_renewed(world):
    stack, other, listeners = world.stack(), certificate("other"), set()
    tls = {"default_tls_container_ref": ref("site"), "sni_container_refs": [ref("other")]}
    listener = resource(
        "Octavia::Listener",
        loadbalancer=ref("balancer"),
        protocol="TERMINATED_HTTPS",
        protocol_port=443,
        **tls,
    )
    for _ in range(2):
        template = world.template({**PARTS, **certificate("site"), **other, "listener": listener})
        stack.apply(template, allow_data_loss=True)
        made = ids(stack)
        body = world.api.one("load-balancer", f"lbaas/listeners/{made['listener']}")
        assert (body["default_tls_container_ref"], body["sni_container_refs"]) == (
            made["site"],
            [made["other"]],
        )
        assert body["provisioning_status"] == "ACTIVE" and actions(stack.plan(template)) == {}
        listeners.add((body["id"], made["site"]))
    assert len(listeners) == 2 and len(dict(listeners)) == 1
    if world.real:  # Octavia has let itself read them, so this Barbican is really in use
        assert world.api.get("key-manager", f"containers/{made['site'].rpartition('/')[2]}/acl")["read"][
            "users"
        ]
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.exhaustive_on_the_lab
def test_a_balancer_takes_the_flavor_and_the_zone_that_its_stack_offers(world):
    offers = {
        "profile": resource("Octavia::FlavorProfile", flavor_data="{}"),
        "flavor": resource("Octavia::Flavor", flavor_profile=ref("profile")),
        "place": resource("Octavia::AvailabilityZoneProfile", availability_zone_data="{}"),
        "zone": resource("Octavia::AvailabilityZone", availability_zone_profile=ref("place")),
    }
    chosen = {"flavor": ref("flavor"), "availability_zone": ref("zone"), "provider": "amphora"}
    stack, balancer = (
        world.stack(admin=True),
        resource("Octavia::LoadBalancer", vip_subnet=ref("subnet"), **chosen),
    )
    stack.apply(template := world.template({**SUBNET, **offers, "it": balancer}))
    made = ids(stack)
    body = world.api.one("load-balancer", f"lbaas/loadbalancers/{made['it']}")
    assert (body["flavor_id"], body["availability_zone"]) == (made["flavor"], made["zone"])
    assert actions(stack.plan(template)) == {}
    stack.destroy()
    assert world.admin.one("load-balancer", f"lbaas/flavorprofiles/{made['profile']}") is None


@pytest.mark.parametrize(
    ("properties", "why"),
    [
        ({"action": "REDIRECT_TO_POOL"}, "needs 'redirect_pool'"),
        ({"action": "REJECT", "redirect_url": "https://192.0.2.1/"}, "only goes with the action"),
        ({"action": "REDIRECT_TO_URL", "redirect_url": "/there"}, "not an http or https URL"),
    ],
)
def test_a_bad_policy_is_refused_before_any_write(sandbox_world, properties, why):
    policy = resource("Octavia::L7Policy", listener=ref("listener"), **properties)
    with pytest.raises(HotplateError, match=why):
        sandbox_world.stack().apply(sandbox_world.template({**PARTS, "it": policy}))
    assert sandbox_world.leftovers() == []

"""The sandbox must not drift from the truth."""

import pytest

from hotplate.sandbox import Sandbox
from tests.sandbox import conversations, neutron_conversations, nova_conversations
from tests.sandbox.talk import Talk, differences
from tests.support.world import World

each_conversation = pytest.mark.parametrize(
    "conversation",
    [
        conversations.identity,
        conversations.images,
        conversations.volumes,
        conversations.objects,
        conversations.balancers,
        neutron_conversations.subnets,
        neutron_conversations.rules,
        neutron_conversations.routing,
        neutron_conversations.provider_networks,
        nova_conversations.around_servers,
        nova_conversations.servers,
        nova_conversations.disks_and_failures,
    ],
)


def hold(conversation, world):
    conversation(talk := Talk(world))
    return talk


@each_conversation
def test_the_sandbox_gives_the_statuses_of_a_real_cloud(conversation, sandbox_world):
    assert not (surprises := hold(conversation, sandbox_world).surprises), "\n".join(surprises)


@pytest.mark.real
@each_conversation
def test_the_sandbox_answers_as_the_lab_does(conversation, lab_world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sandbox")
    sandbox = hold(conversation, World(folder, Sandbox(folder / "sandbox.db")))
    lab = hold(conversation, lab_world)
    found = lab.surprises + [
        f"{label} {difference}"
        for (label, real), (_, ours) in zip(lab.answers, sandbox.answers, strict=True)
        for difference in differences(real, ours)
    ]
    assert not found, "\n".join(found)

"""A service costs nothing until a file or the state mentions it."""

import subprocess
import sys

from tests.support.world import resource

PROGRAM = """
import sys, hotplate
hotplate.validate(sys.argv[1])
print(*sorted({name.split(".")[2] for name in sys.modules if name.startswith("hotplate.services.")}))
"""


def test_only_the_services_of_a_template_are_imported(sandbox_world):
    template = sandbox_world.template(
        {"it": resource("Designate::Zone", name="a.test.", email="a@example.org")}
    )
    loaded = subprocess.check_output([sys.executable, "-c", PROGRAM, template], text=True)
    assert loaded.split() == ["designate"]


def test_a_first_apply_lists_only_the_collections_of_its_types(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.sandbox.clear_requests()
    stack.plan(world.template({"it": resource("Neutron::Net")}), check_quota=False)
    assert [request[:3] for request in world.sandbox.requests() if request[0] != "identity"] == [
        ("network", "GET", "/networks"),  # whether Neutron serves this user
        ("network", "GET", "/networks"),
    ]

"""A run imports only what it uses: a service costs nothing until a file or the state mentions it."""

import subprocess
import sys

import yaml

from bench import workloads
from hotplate import engine
from tests.support.world import resource

PROGRAM = """
import sys, hotplate
hotplate.validate(sys.argv[1])
print(*sorted({name.split(".")[2] for name in sys.modules if name.startswith("hotplate.services.")}))
"""
COMMAND = "import sys; from hotplate.cli.main import run; assert not run(sys.argv[1:]); print(*sys.modules)"
HEAVY = {"rich", "keystoneauth1", "openstack", "jinja2", "yaql", "cryptography", "botocore", "html"}
APPLYING = {"executor", "converger", "remover", "schedule", "writes", "gates", "cascades"}
PLANNING = {"planning", "work_plan", "steps", "conflicts", "rollouts", "turns", "hooks"}


def imported_by(*arguments):
    out = subprocess.check_output([sys.executable, "-c", COMMAND, *arguments], text=True)
    return set(out.splitlines()[-1].split())


def inside(package, modules):
    prefix = f"{package}."
    return {name.removeprefix(prefix).split(".")[0] for name in modules if name.startswith(prefix)}


def fleet(folder):
    (path := folder / "fleet.yaml").write_text(yaml.safe_dump(workloads.hot("fleet", "fleet", 2, 0)))
    return path


def test_help_imports_only_the_command_line():
    loaded = imported_by("--help")
    assert inside("hotplate", loaded) == {"cli", "model"}
    assert not loaded & {*HEAVY, "asyncio", "yaml", "requests"}


def test_validating_imports_no_other_command_and_nothing_that_plans(tmp_path):
    loaded = imported_by("validate", "-t", fleet(tmp_path))
    assert inside("hotplate.cli.commands", loaded) == {"stacks"}
    assert inside("hotplate.services", loaded) <= {"keystone", "neutron", "nova", "cinder", "glance", "swift"}
    assert not inside("hotplate.engine", loaded) & (PLANNING | APPLYING)
    assert not inside("hotplate", loaded) & {"store", "sandbox", "sls", "lxc", "serve"}
    assert not loaded & {*HEAVY, "requests"}


def test_an_unchanged_plan_imports_no_other_command_and_nothing_that_applies(sandbox_world, tmp_path):
    sandbox_world.stack("fleet").apply(template := fleet(tmp_path))
    loaded = imported_by("plan", "fleet", "-t", template)
    assert inside("hotplate.cli.commands", loaded) == {"stacks"}
    assert inside("hotplate.engine", loaded) & (PLANNING | APPLYING) == PLANNING
    assert not inside("hotplate", loaded) & {"sls", "lxc", "serve"}
    assert not loaded & HEAVY


def test_every_name_of_the_engine_loads():
    assert all(getattr(engine, name) for names in engine._HOMES.values() for name in names)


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

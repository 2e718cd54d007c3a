"""A project of its own for one test, on the sandbox or on the lab."""

import contextlib
import io
import json
import os
import subprocess
import sys
import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import yaml

import hotplate
from tests.support.api import Api
from tests.support.leftovers import owned_objects

ROOT = Path(__file__).parents[2]
LAB_DIR = Path(os.environ.get("LAB_DIR") or "~/.cache/openstack-lab").expanduser()
PASSWORD = "lab"


def lab_admin_auth():
    clouds = LAB_DIR / "etc/clouds.yaml"
    assert clouds.exists(), "the lab is not installed: `make test-real` installs and starts it"
    return yaml.safe_load(clouds.read_text())["clouds"]["lab-admin"]["auth"]


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run_cli(*arguments):
    """The command line, inside this process."""
    from hotplate.cli.main import run

    out, err = io.StringIO(), io.StringIO()
    stdin, sys.stdin = sys.stdin, io.StringIO()
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            code = run([str(argument) for argument in arguments])
    finally:
        sys.stdin = stdin
    return Ran(code, out.getvalue(), err.getvalue())


class World:
    """`api` asks as an ordinary member of the project, and `admin` as an administrator in the same project.

    `cloud` and `admin_cloud` are the names to give Hotplate. The environment is set, so subprocesses work too.
    """

    def __init__(self, folder, sandbox=None):
        self.folder, self.sandbox, self.real = folder, sandbox, sandbox is None
        self.unique = "t" + uuid.uuid4().hex[:8]
        self._adapter = sandbox.adapter(plain=True) if sandbox else None
        self._root = Api(sandbox.settings()["auth"] if sandbox else lab_admin_auth(), self._adapter)
        project = self._root.post(
            "identity", "projects", {"project": {"name": self.unique, "domain_id": "default"}}
        )
        self.project_id = project["project"]["id"]
        self._clouds, self._stacks, self._proxy = {}, [], None
        self.cloud, self.api = self.add_user("member")
        self.state = folder / "state.db"

    @cached_property
    def _administrator(self):
        return self.add_user("boss", role="admin")

    admin_cloud = property(lambda self: self._administrator[0])
    admin = property(lambda self: self._administrator[1])

    def add_user(self, label, role="member"):
        """Gives the cloud's name for Hotplate, and an Api."""
        name = f"{self.unique}-{label}"
        user = {"name": name, "password": PASSWORD, "domain_id": "default"}
        user_id = self._root.post("identity", "users", {"user": user})["user"]["id"]
        [granted] = self._root.list("identity", "roles", name=role)
        self._root.put("identity", f"projects/{self.project_id}/users/{user_id}/roles/{granted['id']}")
        auth = {
            "username": name,
            "password": PASSWORD,
            "user_domain_id": "default",
            "project_id": self.project_id,
        }
        cloud = self.add_cloud(label, auth)
        return cloud, Api(self._clouds[label]["auth"], self._adapter)

    def add_cloud(self, label, auth, **settings):
        self._clouds[label] = {"auth": {"auth_url": self._root.auth["auth_url"], **auth}, **settings}
        self._write_clouds()
        return label if self.real else f"sandbox:{label}"

    def _write_clouds(self):
        route = {"auth_url": f"{self._proxy.origin}/identity/v3"} if self._proxy else {}
        clouds = {label: {**entry, "auth": entry["auth"] | route} for label, entry in self._clouds.items()}
        (self.folder / "clouds.yaml").write_text(yaml.safe_dump({"clouds": clouds}))

    def behave_as(self, *dialects):
        """For Hotplate only: `api` and `admin` still see what is really there. Call it once, before any login."""
        if self.real:
            from tests.support.proxy import Proxy

            self._proxy = Proxy(self._root.roots, dialects)
            self._write_clouds()
        else:
            self.sandbox.behave_as(*dialects)

    def requests(self):
        """As (service, method, path, status), since the last call. On the lab, this needs `behave_as`."""
        log = list(self._proxy.log) if self.real else self.sandbox.requests()
        (self._proxy.log.clear if self.real else self.sandbox.clear_requests)()
        return log

    def stack(self, name="s", *, admin=False, **options):
        """Names that the cloud lacks are not made up, as on a real cloud."""
        defaults = {"cloud": self.admin_cloud if admin else self.cloud, "sandbox_strict": not self.real}
        stack = hotplate.Stack(name, **{**defaults, **options})
        self._stacks.append(stack)
        return stack

    def template(self, resources, name="stack.yaml", version="2021-04-16", **sections):
        """Writes a template. `{unique}` in it becomes a word that no other test uses."""
        document = {"heat_template_version": version, "resources": resources, **sections}
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            yaml.safe_dump(json.loads(json.dumps(document).replace("{unique}", self.unique)), sort_keys=False)
        )
        return path

    def cli(self, *arguments):
        """OS_CLOUD is the member's cloud, and HOTPLATE_STATE is `state`."""
        return run_cli(*arguments)

    def spawn(self, *arguments, **options):
        command = [sys.executable, "-m", "hotplate", *map(str, arguments)]
        piped = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
        }
        return subprocess.Popen(command, **{**piped, **options})

    def leftovers(self):
        """Every object of the project but its default security group, as (kind, name or id)."""
        return [(kind, item.get("name") or item["id"]) for kind, item in owned_objects(self.api)]

    def close(self):
        """A failed test must not leave servers to slow down the others.

        The project and its users stay: deleting one empties Keystone's caches for every test.
        """
        if self.real:
            for stack in reversed(self._stacks):  # a later one may use an earlier one's objects
                with contextlib.suppress(hotplate.HotplateError):
                    stack.events()
                    stack.destroy()
        if self._proxy:
            self._proxy.close()


def resource(kind, **properties):
    """`resource("Nova::Server", flavor="m1.tiny")`"""
    is_whole = kind.endswith(".yaml") or kind.startswith("Hotplate::")
    return {"type": kind if is_whole else f"OS::{kind}", "properties": properties}


def ref(name):
    return {"get_resource": name}


def attr(*path):
    return {"get_attr": list(path)}


def actions(plan):
    """A plan or a result as {address: action}."""
    return {change.address: change.action.value for change in plan.changes}


def ids(stack):
    return {entry.address: entry.id for entry in stack.resources() if entry.current}

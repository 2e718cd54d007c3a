"""A folder of salt-cloud files, and `hotplate lxc` run against it."""

import json
import sys

import yaml

from .world import Ran, run_cli

NO_NETWORK = {"network_profile": {"eth0": {"disable": True}}}


class Cloud:
    """With `lxc` in a network namespace, the command runs in there."""

    def __init__(self, folder, lxc=None):
        self.folder, self._lxc = folder, lxc
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
        return path

    def providers(self, **providers):
        self.write("cloud.providers", {name: {"driver": "lxc", **more} for name, more in providers.items()})

    def profiles(self, **profiles):
        self.write("cloud.profiles", {name: {"provider": "host", **more} for name, more in profiles.items()})

    def argv(self, verb, *arguments):
        return ["lxc", verb, "--config-dir", str(self.folder), *map(str, arguments)]

    def command(self, *arguments):
        return [sys.executable, "-m", "hotplate", *self.argv(*arguments)]

    def spawn(self, *arguments, stdin=""):
        done = self._lxc.run(*self.command(*arguments), check=False, stdin=stdin)
        return Ran(done.returncode, done.stdout, done.stderr)

    def run(self, *arguments, code=0):
        ran = self.spawn(*arguments) if self._lxc and self._lxc.inside else run_cli(*self.argv(*arguments))
        assert ran.code == code, f"{arguments} ended with {ran.code}:\n{ran.out}\n{ran.err}"
        return ran

    def json(self, verb, *arguments, code=0):

        return json.loads(self.run(verb, "--json", *arguments, code=code).out)

    def actions(self, *arguments, code=0):
        return {change["address"]: change["action"] for change in self.json(*arguments, code=code)["changes"]}

    def errors(self, *arguments, code):
        return "\n".join(
            f"{error['address']}: {error['message']}" for error in self.json(*arguments, code=code)["errors"]
        )

"""What the salt-cloud driver does, for one provider of the configuration that Salt has already read."""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hotplate.hosts.keys import Keys, fingerprint
from hotplate.model.errors import NOWHERE, HotplateError, OperationError
from hotplate.model.results import Result
from hotplate.model.values import Json
from .changes import Changes, Run
from .container.minion_setup import minion_id
from .fleet import Fleet, with_fleet
from .profiles.catalog import DEFAULT_FOLDER, DRIVER, Catalog, shared_options
from .profiles.layers import Settings
from .profiles.options import KNOWN

# What salt-cloud adds to a machine's options for its own use.
_ADDED = ("os", "profiles", "profile", "provider", "driver", "level", "requires", "pub_key", "priv_key")


class Driver:
    def __init__(self, opts: Json, provider: str) -> None:
        self._opts, self._provider = opts, provider
        options = {
            key: value for key, value in opts["providers"][provider][DRIVER].items() if key != "profiles"
        }
        shared = shared_options(opts)
        if shared.get("script") == "bootstrap-salt":  # Salt's default, which asks for nothing
            del shared["script"]
        self._catalog = Catalog(
            os.path.dirname(opts.get("conf_file") or "") or DEFAULT_FOLDER,
            [shared],
            {provider: ({**options, "driver": DRIVER, "extends": None}, NOWHERE)},
            {name: (_one_source(profile), NOWHERE) for name, profile in (opts.get("profiles") or {}).items()},
        )

    def nodes(self) -> dict[str, Json]:
        inventory = with_fleet(self._catalog, Fleet.inventory)
        if inventory.failures:
            raise OperationError(inventory.problems)
        return {name: found[0].describe() for name, found in inventory.containers.items()}

    def show(self, name: str) -> Json:
        return with_fleet(self._catalog, lambda fleet: fleet.show(name))

    def images(self) -> list[str]:
        found, problems = with_fleet(self._catalog, Fleet.images)
        if problems:
            raise OperationError(problems)
        return found[self._provider]

    def create(self, machine: Json, on_request: Callable[[], None]) -> Json:
        overrides = {key: value for key, value in machine.items() if self._is_option(key, value)}
        overrides = {**_one_source(overrides), "provider": self._provider}
        request = self._catalog.request(machine["name"], machine.get("profile"), overrides)
        keys = {key: machine[key] for key in ("pub_key", "priv_key") if machine.get(key)}
        settings = Settings(request.layers)
        try:
            self._change(lambda changes: changes.create([replace(request, keys=keys)]), on_request)
            node = self.nodes()[request.name]
        except HotplateError:
            with suppress(HotplateError):
                if not self.nodes().get(request.name, {}).get("minion_id"):
                    self._withdraw(machine, settings)
            raise
        if not node["minion_id"] or settings.get("approve_key") is False:
            self._withdraw(machine, settings)
        return node

    def destroy(self, name: str, on_request: Callable[[], None]) -> bool:
        """Whether there was one."""
        return bool(self._change(lambda changes: changes.destroy([name]), on_request).changes)

    def switch(self, command: str, name: str) -> Json:
        self._change(lambda changes: changes.switch(command, [name]), lambda: None)
        return self.nodes()[name]

    def _change(self, work: Callable[[Changes], Awaitable[Result]], on_request: Callable[[], None]) -> Result:
        run = Run(on_plan=lambda plan: None if plan.empty else on_request())
        return with_fleet(self._catalog, lambda fleet: work(Changes(fleet, run)))

    def _is_option(self, key: str, value: object) -> bool:
        """salt-cloud mixes its own settings in with a machine's."""
        is_salts = key in self._opts and (key not in KNOWN or value == self._opts[key])
        return value is not None and not (is_salts or key in _ADDED or key.startswith("__"))

    def _withdraw(self, machine: Json, settings: Settings) -> None:
        """salt-cloud accepts a new key before it calls any driver, whether or not anything will use it."""
        minion = settings.get("minion")
        key_id = minion_id({"id": machine["name"], **(minion if isinstance(minion, dict) else {})})
        if machine.get("pub_key"):
            with suppress(HotplateError):
                Keys(Path(self._opts["pki_dir"]), "localfs_key").remove(
                    key_id, fingerprint(machine["pub_key"])
                )


def _one_source(options: Json) -> Json:
    """Salt has merged a profile with the one that it extends, and then a clone wins, as it always did."""
    is_clone = any(map(options.get, ("clone_from", "clone", "from_container")))
    return {
        key: value
        for key, value in options.items()
        if not (is_clone and key in ("template", "image", "options"))
    }

"""A stand-in cloud that speaks the real APIs, inside the process, and keeps its contents in one file."""

import copy
import json
import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hotplate.files.folders import data_folder
from hotplate.model.errors import InputError

if TYPE_CHECKING:
    import requests

__all__ = ["Sandbox", "default_path"]

ORIGIN = "http://sandbox.invalid"
CAVEATS = {
    "signals": "no guest runs in the sandbox, so it sends the signals of wait conditions itself",
    "health": "no monitor runs in the sandbox, so it judges pool members at once",
    "agents": "no guest runs in the sandbox, so it answers software deployments itself",
}
BEHAVIOURS = ("page_size", "foreign_links", "signals", "agents", "health", "polls", "stalled", "log_size")


def default_path() -> Path:
    return Path(os.environ.get("HOTPLATE_SANDBOX") or data_folder() / "sandbox.db").expanduser()


class Sandbox:
    """Opens the sandbox in a file, or creates it. Any number of threads and processes may share one."""

    def __init__(self, path: Path) -> None:
        from . import catalog
        from .store import Store

        self.path = Path(path).absolute()
        self.store = Store(self.path, catalog.seed, [name for api in catalog.apis() for name in api.indexed])
        with self.store.transaction() as db:
            catalog.seed(db, fresh=False)

    def close(self) -> None:
        self.store.close()

    def reset(self) -> None:
        """Back to a fresh cloud, with new projects and passwords."""
        from .regions import remove_all

        remove_all(self.store)
        self.store.reset()

    @property
    def regions(self) -> list[str]:
        from .regions import codes
        from .web import REGION

        with self.store.transaction() as db:
            return [REGION, *codes(db)]

    def region(self, name: str) -> "Sandbox":
        """One of its regions, for faults and the like. It is added if it is new."""
        from . import regions
        from .web import REGION

        if name == REGION:
            return self
        other = copy.copy(self)
        other.store = regions.store_of(self.store, regions.add(self.store, name))
        other.path = other.store.path
        return other

    def behave_as(self, *names: str) -> None:
        """Speak these dialects from now on, or with no names none. docs/sandbox.md lists them."""
        from .dialects import chosen

        chosen(names)
        with self.store.transaction() as db:
            db.set("dialects", list(dict.fromkeys(names)))

    @property
    def dialects(self) -> list[str]:
        with self.store.transaction() as db:
            return list(db.setting("dialects", []))

    def adapter(self, *, plain: bool = False) -> "requests.adapters.HTTPAdapter":
        """A `plain` one shows what is really there, whatever the dialects."""
        from .transport import Adapter

        return Adapter(self.store, plain=plain)

    def settings(self, user: str = "admin", origin: str = ORIGIN) -> dict[str, Any]:
        """A clouds.yaml entry for "admin" or for "demo", an ordinary member."""
        from .catalog import identity
        from .web import REGION

        with self.store.transaction() as db:
            passwords = db.setting("passwords")
        if user not in passwords:
            raise InputError(
                f"the sandbox has no settings for '{user}'", hint=f"use {' or '.join(passwords)}"
            )
        auth = {"auth_url": origin + identity().endpoint, "username": user, "password": passwords[user]}
        scope = {"project_name": user, "user_domain_name": "Default", "project_domain_name": "Default"}
        return {"auth": {**auth, **scope}, "region_name": REGION}

    def invent(self, kind: str, name: str, project_id: str, user_id: str) -> str | None:
        """Make up something that a template refers to. Gives the plan's notice, or None if it cannot."""
        from .catalog import invent

        with self.store.transaction() as db:
            return invent(db, kind, name, project_id, user_id)

    def caveat(self, topic: str) -> str | None:
        """What a plan should say when it relies on something that the sandbox only pretends."""
        if topic == "dialects":
            return f"the sandbox behaves as: {', '.join(names)}" if (names := self.dialects) else None
        with self.store.transaction() as db:
            return CAVEATS.get(topic) if db.setting(topic, True) else None

    def is_prompt(self) -> bool:
        """Whether a request has just found no fault waiting to strike, which might delay a reply."""
        return time.monotonic() < self.store.prompt_until

    def fail(
        self,
        method: str,
        path_regex: str,
        *,
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
        body: Any = None,
        delay: float = 0,
        drop_reply: bool = False,
        after: bool = False,
        late: bool = False,
        times: int = 1,
        skip: int = 0,
        service: str | None = None,
    ) -> None:
        """Spoil the next requests that match. docs/contributing/faults.md explains each argument."""
        if not (status or delay or drop_reply or late):
            raise ValueError("a fault needs a status, a delay, drop_reply or late")
        if not isinstance(body, bytes | None):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self._plan(
            "fault",
            path_regex,
            times,
            method=method.upper(),
            service=service,
            skip=skip,
            status=status,
            after=after,
            headers={name: str(value) for name, value in (headers or {}).items()},
            delay=delay,
            body=None if body is None else body.decode("latin-1"),
            drop_reply=drop_reply,
            late=late,
        )

    def fail_server(
        self,
        name_regex: str = "",
        message: str = "No valid host was found. ",
        *,
        times: int = 1,
        on: str = "build",
    ) -> None:
        """The next server of such a name goes to ERROR, `on` its build, rebuild, resize or delete."""
        if on not in ("build", "rebuild", "resize", "delete"):
            raise ValueError(f"a server cannot fail on '{on}'")
        self._plan("failure", name_regex, times, name=on, message=message)

    def fail_guest(self, name_regex: str = "", message: str = "It went wrong.", *, times: int = 1) -> None:
        """The next software deployment on a server of such a name ends with exit code 1."""
        self._plan("failure", name_regex, times, name="guest", message=message)

    def fail_volume(self, name_regex: str = "", *, times: int = 1) -> None:
        self._plan("failure", name_regex, times, name="volume", message="The volume could not be made.")

    def fail_import(
        self, name_regex: str = "", message: str = "Task failed due to Internal Error", *, times: int = 1
    ) -> None:
        """The next import, task or upload from a volume fails, for an image of such a name."""
        self._plan("failure", name_regex, times, name="import", message=message)

    def fail_balancer(self, name_regex: str = "", *, times: int = 1) -> None:
        self._plan("failure", name_regex, times, name="balancer", message="The change could not be made.")

    def fail_share(self, name_regex: str = "", *, times: int = 1) -> None:
        self._plan("failure", name_regex, times, name="share", message="No storage could be allocated.")

    def fail_cluster(self, name_regex: str = "", *, times: int = 1) -> None:
        """Its next create or resize fails."""
        self._plan("failure", name_regex, times, name="cluster", message="The nodes did not come up.")

    def fail_database(self, name_regex: str = "", *, times: int = 1) -> None:
        self._plan("failure", name_regex, times, name="database", message="The instance did not come up.")

    def fail_container(self, name_regex: str = "", *, times: int = 1) -> None:
        self._plan("failure", name_regex, times, name="container", message="Its image could not be found.")

    def _plan(self, kind: str, pattern: str, times: int, **fields: Any) -> None:
        from .web import new_id

        re.compile(pattern)
        with self.store.transaction() as db:
            if times:
                db.add(kind, None, {"id": new_id(), "pattern": pattern, "times": times, **fields})

    def release(self) -> list[int]:
        """Let the requests that were held with `late` land. Gives their statuses."""
        from .dispatch import release

        with self.store.transaction() as db:
            return release(db)

    def clear_faults(self) -> None:
        """Forget the faults that have not struck yet, and show hidden objects again."""
        with self.store.transaction() as db:
            db.remove(*db.find("fault"), *db.find("failure"))
            db.set("hidden", [])

    def hide_from_lists(self, *ids: str) -> None:
        """Lists omit these objects, or all if none is given, although a GET still finds them."""
        with self.store.transaction() as db:
            db.set("hidden", list(ids) or True)

    def expire_tokens(self) -> None:
        with self.store.transaction() as db:
            db.count_up("token epoch")

    def configure(self, **behaviours: int | bool | None) -> None:
        """Make it behave like another kind of cloud. docs/contributing/faults.md lists the settings."""
        from .catalog import apis

        known = {*BEHAVIOURS, *(name for api in apis() for name in api.settings)}
        if unknown := behaviours.keys() - known:
            raise TypeError(f"unknown settings {sorted(unknown)}; there are {sorted(known)}")
        with self.store.transaction() as db:
            for name, value in behaviours.items():
                db.set(name, value)

    def settle(self) -> None:
        """End all work that is under way, as if everyone had waited."""
        from . import work

        with self.store.transaction() as db:
            work.catch_up(db, everything=True)

    def write_console(self, server_id: str, text: str) -> None:
        """Add to a server's console log."""
        with self.store.transaction() as db:
            if not (server := db.get("server", server_id)):
                raise InputError(f"the sandbox has no server {server_id}")
            db.put_blob(server, db.blob(server) + text.encode())

    def requests(self) -> list[tuple[str, str, str, int]]:
        """The service, method, path and status of the latest requests. The status is 0 for no reply."""
        with self.store.transaction() as db:
            return db.sql("SELECT service, method, path, status FROM log ORDER BY seq").fetchall()

    def clear_requests(self) -> None:
        with self.store.transaction() as db:
            db.sql("DELETE FROM log")

import re
from collections.abc import Hashable

from hotplate.model.errors import Refused
from hotplate.model.fields import option
from hotplate.model.live import Condition, Health
from .controller import Managed, OnController

LATEST = "head"
# Nova's revisions, oldest first. With them a dry run can tell that a database is past the one that is asked for.
REVISIONS = {
    "api_db": ["d67eeaabee36", "b30f573d3377", "cdeec0c85668"],
    "db": [
        *("8f2f1571d55b", "16f1fbcab42b", "ccb0fa1a2252", "960aac0e09ea", "1b91788ec3a6"),
        *("1acf2c98e646", "13863f4e1612", "d60bddf7a903", "2903cd72dc14", "ab450ba04102"),
    ],
}
_BAD_USAGE = 2


def valid_version(text: str) -> None:
    if not re.fullmatch(f"[0-9]{{1,6}}|[0-9a-f]{{12}}|{LATEST}", text):
        raise ValueError(f"must be a number, a revision of 12 characters such as cdeec0c85668, or {LATEST}")


def is_number(version: str) -> bool:
    return len(version) <= 6 and version.isdigit()


def has_reached(database: str, current: str | None, wanted: str) -> bool | None:
    """None if only a sync can tell. Every numbered version came before every revision."""
    if current is None:
        return False
    if is_number(wanted):
        return not is_number(current) or int(current) >= int(wanted)
    known = REVISIONS[database]
    if wanted in known and not is_number(current):
        return current not in known or known.index(current) >= known.index(wanted)
    return current == wanted or (False if is_number(current) and wanted != LATEST else None)


class Schema(Managed):
    """A database is at a version, or past it. Nova cannot go back."""

    database: str = option(required=True, choices=list(REVISIONS))
    version: str = option(required=True, valid=valid_version)

    def identity(self) -> Hashable:
        return ("schema", self.database)

    async def find(self, live: OnController) -> None:
        current = await live.controller.schema_version(self.database)
        if current is None and is_number(self.version):
            hint = f"give a revision, or `version: {LATEST}`"
            raise Refused("the database is empty, and this Nova has no numbered versions", hint=hint)
        live.id, live.body = self.database, {"version": current}
        is_behind = has_reached(self.database, current, self.version) is False
        live.findings = {"version": {"old": current, "new": self.version}} if is_behind else {}

    def health(self, live: OnController) -> Health:
        reached = has_reached(self.database, live.found["version"], self.version)
        if reached:
            return Health()
        doubt = "nova-manage cannot tell beforehand whether there is a later version"
        return Health(Condition.UNFINISHED, doubt if reached is None else "")

    async def wait_until_ready(self, live: OnController) -> None:
        controller, before = live.controller, live.found["version"]
        live.findings = None
        wanted = [] if self.version == LATEST else [self.version]
        # Before Pike, the version was an option.
        may_be_old = (_BAD_USAGE,) if is_number(self.version) else ()
        if (await controller.run(self.database, "sync", *wanted, accept=(0, *may_be_old))).code:
            await controller.run(self.database, "sync", "--version", *wanted)
        after = await controller.schema_version(self.database)
        live.findings = {"version": {"old": before, "new": after}} if after != before else {}
        if has_reached(self.database, after, self.version) is False:
            raise Refused(f"nova-manage reported success, but the version is {after}")

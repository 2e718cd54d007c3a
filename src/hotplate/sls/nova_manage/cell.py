import re
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from hotplate.model.abilities import Guarded
from hotplate.model.coerce import Complaint
from hotplate.model.errors import HotplateError, OperationError, Refused
from hotplate.model.fields import Field, option, updates
from hotplate.model.live import Condition, Diff, Health
from hotplate.model.values import Json
from . import output, urls
from .controller import READ_SECONDS, Managed, OnController, cell_named
from .output import CELL0, CellRow

# A new cell has this after its name until its hosts and instances are mapped.
UNFINISHED = ".unfinished"
_SETTINGS = {
    "--transport-url": "OS_DEFAULT__TRANSPORT_URL",
    "--database_connection": "OS_DATABASE__CONNECTION",
}
_DUPLICATE = {"create_cell": 2, "update_cell": 3}  # exit codes


def _matching(pattern: str, message: str) -> Any:
    def valid(text: str) -> None:
        if not re.fullmatch(pattern, text):
            raise ValueError(message)

    return valid


class Cell(Managed, Guarded):
    """A mapping in Nova's API database. A part of a URL that is not declared stays as it is."""

    name: str = option(
        required=True, valid=_matching(r"\S(.*\S)?", "must be one line, with no space around it")
    )
    transport_url: str | None = updates(secret=True, valid=_matching(r"[\w+{}]+://\S*", "must be a URL"))
    db_engine: str | None = updates(normal=urls.driver, valid=_matching(r"[\w+]+", "must be such as mysql"))
    db_user: str | None = updates()
    db_password: str | None = updates(secret=True)
    db_address: str | None = updates(valid=_matching(r"[\w.:\[\]-]*", "must be HOST or HOST:PORT"))
    db_name: str | None = updates(valid=_matching(r"[\w./-]+", "may hold only letters, digits and . _ - /"))
    db_query_params: dict[str, str] = updates(normal=urls.with_charset)
    cell0_mapped: bool = updates()
    force: bool = option(False, doc="Delete it though hosts are mapped to it.")

    def identity(self) -> Hashable:
        return ("cell", self.name)

    def check(self) -> Iterable[Complaint]:
        if self.name == "cell0" and self.transport_url not in (None, "none:///"):
            yield Complaint(("transport_url",), "cell0 has no message queue")

    async def find(self, live: OnController) -> None:
        cells = await live.controller.cells()
        row = cell_named(cells, self.name) or cell_named(cells, self.name + UNFINISHED)
        live.memo["cells"] = cells
        live.id, live.body = (row.uuid, self._body(row, cells)) if row else ("", None)

    @staticmethod
    def _body(row: CellRow, cells: list[CellRow]) -> Json:
        has_cell0 = any(cell.uuid == CELL0 for cell in cells)
        return {**vars(row), **urls.database_parts(row.database_connection), "cell0_mapped": has_cell0}

    def read_field(self, field: Field, live: OnController) -> Any:
        value = live.found[field.name]
        if field.name == "transport_url" and urls.could_give(self.transport_url or "", value):
            return self.transport_url
        return value

    def health(self, live: OnController) -> Health:
        if live.found["name"] == self.name + UNFINISHED:
            return Health(Condition.UNFINISHED, "its hosts and instances have yet to be mapped")
        return Health()

    async def preflight_delete(self, live: OnController) -> None:
        if live.id == CELL0:
            raise Refused("Nova cannot work without cell0, so it is never deleted")

    def _database(self, listed: str | None) -> str | None:
        """None leaves it to nova.conf."""
        declared = {part: self.raw[part] for part in urls.DATABASE_PARTS if part in self.raw}
        parts = (urls.database_parts(listed) if listed else urls.DEFAULT_PARTS) | declared
        if parts["db_engine"].startswith("mysql") and (not listed or "db_query_params" in declared):
            parts["db_query_params"] = urls.with_charset(declared.get("db_query_params", {}))
        return urls.database_url(parts) if declared else listed

    async def create(self, live: OnController) -> None:
        """If cell0 is missing, the update that follows maps it."""
        database = self._database(None)
        if self.name == "cell0":
            # It takes the URL only as an argument, so a password follows as an update.
            bare = database and urls.database_url(urls.database_parts(database) | {"db_password": None})
            await live.controller.run(
                "cell_v2", "map_cell0", *([f"--database_connection={bare}"] if bare else [])
            )
        else:
            live.memo["is_empty"] = not await self._has_schema(live, database)
            name = self.name if live.memo["is_empty"] else self.name + UNFINISHED
            await self._write(live, "create_cell", f"--name={name}", self.transport_url, database)
        await self.find(live)
        if live.body is None:
            raise OperationError("nova-manage reported success, but does not list the cell")

    async def _has_schema(self, live: OnController, database: str | None) -> bool:
        """Raises if the database is out of reach: such a cell would break the lists of servers for everyone."""
        if database and not await live.controller.reads_environment():
            return True
        settings = {_SETTINGS["--database_connection"]: database or "", "OS_DATABASE__MAX_RETRIES": "1"}
        try:
            done = await live.controller.run(
                "db", "version", settings=settings if database else None, timeout=READ_SECONDS, read_only=True
            )
        except OperationError as error:
            problem = error.problems[0]
            raise Refused(
                f"the cell's database cannot be used: {problem.message}", hint=problem.hint
            ) from None
        if output.schema_version(done.text, "db version") is None:
            live.warn(
                "the cell's database is empty, and Nova cannot use it until `nova-manage db sync` has run on it"
            )
            return False
        return True

    async def wait_until_ready(self, live: OnController) -> None:
        if self.health(live).condition is not Condition.UNFINISHED:
            return
        try:
            await self._map(live)
        except OperationError:
            if not live.was_ready:
                with suppress(HotplateError):
                    await live.controller.run("cell_v2", "delete_cell", f"--cell_uuid={live.id}", "--force")
            raise
        await self._rewrite(live, live.found["transport_url"], live.found["database_connection"])

    async def _map(self, live: OnController) -> None:
        live.report("discovering hosts and mapping instances")
        done = await live.controller.run("cell_v2", "discover_hosts", f"--cell_uuid={live.id}", "--verbose")
        if hosts := output.discovered(done.text):
            live.report(f"mapped the hosts {', '.join(hosts)}")
        await live.controller.map_instances(live.id)

    async def preflight(self, live: OnController, diffs: Mapping[str, Diff] | None) -> None:
        if diffs and diffs.keys() - {"cell0_mapped"}:
            live.warn("running Nova services keep a cell's old URLs until they are restarted")

    async def update_fields(self, live: OnController, diffs: Mapping[str, Diff]) -> None:
        if "cell0_mapped" in diffs:
            await live.controller.run("cell_v2", "map_cell0")
        if diffs.keys() == {"cell0_mapped"}:
            return
        database, is_usable = live.found["database_connection"], False
        if diffs.keys() & set(urls.DATABASE_PARTS):
            database = self._database(database)
            is_usable = await self._has_schema(live, database)
        transport = self.transport_url if "transport_url" in diffs else live.found["transport_url"]
        await self._rewrite(live, transport, database)
        if is_usable and live.id != CELL0 and diffs.keys() & {"db_address", "db_name"}:
            await self._map(live)

    async def _rewrite(self, live: OnController, transport: Any, database: Any) -> None:
        """Both URLs always go along, since `update_cell` takes from nova.conf whichever it is not given."""
        if self.transport_url and urls.is_template(self.transport_url):
            transport = self.transport_url
        name = live.found["name"] if self.name == live.id else self.name
        naming = [f"--name={name}"] if name else []
        await self._write(live, "update_cell", f"--cell_uuid={live.id}", transport, database, *naming)
        live.body = self._body(CellRow(name, live.id, transport, database), live.memo["cells"])

    async def _write(
        self,
        live: OnController,
        verb: str,
        which: str,
        transport: str | None,
        database: str | None,
        *more: str,
    ) -> None:
        controller = live.controller
        given = {flag: url for flag, url in zip(_SETTINGS, (transport, database), strict=True) if url}
        secret = {flag: url for flag, url in given.items() if urls.has_password(url)}
        shown = [f"{flag}={url}" for flag, url in given.items() if flag not in secret]
        words = ("cell_v2", verb, which, *more, *shown)
        if (
            secret
            and not any(map(urls.is_template, secret.values()))
            and await controller.reads_environment()
        ):
            settings = {_SETTINGS[flag]: url for flag, url in secret.items()}
            if (await controller.run(*words, settings=settings, accept=(0, _DUPLICATE[verb]))).code == 0:
                return
            for cell in await controller.cells():
                if cell.uuid != live.id and {cell.transport_url, cell.database_connection} & {
                    *given.values()
                }:
                    raise Refused(f"the cell '{cell.name}' has the same database or message queue already")
            # Another cell's URL is a template, and Nova filled it in from our settings.
        await controller.run(*words, hidden=[f"{flag}={url}" for flag, url in secret.items()])

    async def delete(self, live: OnController) -> None:
        force = ["--force"] if self.force else []
        done = await live.controller.run(
            "cell_v2", "delete_cell", f"--cell_uuid={live.id}", *force, accept=range(5)
        )
        if done.code == 0 or (done.code == 1 and "was not found" in done.text):
            return
        error = live.controller.failure("nova-manage cell_v2 delete_cell", done)
        can_force = done.code in (2, 4) and not self.force
        raise Refused(
            error.problems[0].message, hint="`force: true` removes those mappings" if can_force else None
        )

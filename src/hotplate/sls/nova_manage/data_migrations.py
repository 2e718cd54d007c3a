import asyncio
from collections.abc import Hashable

from hotplate.model.fields import option
from hotplate.model.live import Condition, Health
from . import output
from .controller import Managed, OnController
from .schema import LATEST, is_number, valid_version

_MORE_TO_DO = 1


def _exact(text: str) -> None:
    valid_version(text)
    if text == LATEST:
        raise ValueError("must be a number or a revision, as `nova-manage db version` prints it")


class DataMigrations(Managed):
    """Nova's online data migrations, which run only while both schemas are at the stated versions."""

    api_db_version: str = option(required=True, valid=_exact)
    db_version: str = option(required=True, valid=_exact)

    def identity(self) -> Hashable:
        return "data migrations"

    async def find(self, live: OnController) -> None:
        api_db, db = await asyncio.gather(*map(live.controller.schema_version, ("api_db", "db")))
        stated = [
            str(int(text)) if is_number(text) else text for text in (self.api_db_version, self.db_version)
        ]
        live.id, live.body, live.findings = "migrations", {"applies": [api_db, db] == stated}, {}
        if not live.body["applies"]:
            live.warn(f"the migrations do not apply, since api_db is at version {api_db} and db at {db}")

    def health(self, live: OnController) -> Health:
        if live.found["applies"]:
            return Health(
                Condition.UNFINISHED, "nova-manage cannot tell beforehand whether any rows need them"
            )
        return Health()

    async def wait_until_ready(self, live: OnController) -> None:
        rows: dict[str, int] = {}
        while True:
            done = await live.controller.run("db", "online_data_migrations", accept=(0, _MORE_TO_DO, 2))
            if done.code and "| Completed" not in done.text:
                raise live.controller.failure("nova-manage db online_data_migrations", done)
            counts = output.migrated(done.text)
            rows |= {name: rows.get(name, 0) + count for name, count in counts.items()}
            live.findings = {"migrated_rows": rows} if rows else {}
            if done.code == 0:
                return
            if done.code != _MORE_TO_DO or not counts:
                raise live.controller.failure("nova-manage db online_data_migrations", done)

"""The databases and users in an instance. Those that no template has declared are left alone."""

from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote

from hotplate.cloud import ApiError
from hotplate.cloud.collection import Remote
from hotplate.model.coerce import Coercion
from hotplate.model.fields import UNSET, Shape, matching, option
from hotplate.model.values import Json
from . import TROVE

DATABASES, USERS = "(databases)", "(users)"
ENCODING = {"character_set": "utf8", "collate": "utf8_general_ci"}  # what Trove gives MySQL and MariaDB
SECONDS = 600
_NAME = matching(
    r"""(?=.*[a-zA-Z0-9])(?! )[^'"`;,/\\\x00-\x1f]+(?<! )""",
    "'{}' must have a letter or a digit, no space at either end, and no quote, slash, comma or semicolon",
)


class Database(Shape):
    name: str = option(required=True, max=64, valid=_NAME)
    character_set: str = option(doc="It cannot change. For MySQL the default is utf8.")
    collate: str = option(doc="It cannot change. For MySQL the default is utf8_general_ci.")


class User(Shape):
    name: str = option(required=True, max=32, valid=_NAME)
    password: str = option(required=True, min=1, secret=True)
    host: str = option("%", min=1, doc="Where it may connect from.")
    databases: list[str] = option(required=True, min=1, doc="Those of `databases` that it may use.")


def account(user: Json) -> str:
    return f"{user['name']}@{user.get('host') or '%'}"


def normal_databases(databases: Iterable[Json]) -> Json:
    return {each["name"]: {key: each.get(key) or ENCODING[key] for key in ENCODING} for each in databases}


def normal_users(users: Iterable[Json]) -> Json:
    return {account(user): (user.get("password"), set(user["databases"])) for user in users}


def can_be_declared(name: str) -> bool:
    coercion = Coercion()
    coercion.shape(Database, {"name": name})
    return not coercion.complaints


def user_changes(before: Iterable[Json], after: Iterable[Json]) -> Iterable[str]:
    """In words, what may lock somebody out."""
    old, new = normal_users(before), normal_users(after)
    for key, (password, databases) in old.items():
        if key not in new:
            yield f"the user {key} is deleted"
            continue
        if password != new[key][0]:
            yield f"the password of {key} is {'changed' if password else 'set'}"
        if revoked := databases - new[key][1]:
            yield f"{key} loses access to {', '.join(sorted(revoked))}"


async def read(live: Remote) -> Json:
    """For the instance's body. Its agent has to answer."""
    api = TROVE.on(live.cloud)
    databases = await api.list("instances", live.id, "databases", key="databases")
    users = await api.list("instances", live.id, "users", key="users")
    return {
        DATABASES: [each["name"] for each in databases],
        USERS: {account(user): [each["name"] for each in user["databases"]] for user in users},
    }


def databases_found(body: Json, recorded: Sequence[Json], wanted: Sequence[Json]) -> Any:
    """Trove tells only their names, so the rest is as it was declared."""
    if DATABASES not in body:
        return UNSET
    ours = {each["name"]: each for each in (*wanted, *recorded)}
    return [each for name, each in ours.items() if name in body[DATABASES]]


def users_found(body: Json, recorded: Sequence[Json], wanted: Sequence[Json]) -> Any:
    """Each with the password that it was last given. The recorded come first, where plans mask those."""
    if USERS not in body or not (recorded or wanted):
        return UNSET
    ours = {account(user): user for user in recorded}
    ours |= {account(user): {**user, "password": None} for user in wanted if account(user) not in ours}
    return [{**user, "databases": body[USERS][key]} for key, user in ours.items() if key in body[USERS]]


def _segment(key: str) -> str:
    """Trove unquotes it a second time, and takes what follows a dot for a format."""
    return quote(key, safe="").replace(".", "%2E")


def _last_segment(database: str) -> str:
    """Trove cuts off what follows the last dot, and would then mean another database."""
    return f"{database}.json" if "." in database else database


async def _add(live: Remote, table: str, entries: Sequence[Json]) -> None:
    for entry in entries:
        try:
            await live.call("POST", table, json={table: [entry]}, repeatable=True)
        except ApiError as error:  # an earlier request may have arrived only now
            if error.status != 400 or "already exists" not in error.detail:
                raise


async def _await_agent(live: Remote, table: str, there: Iterable[str], gone: Iterable[str]) -> None:
    """Trove answers before the agent has done it, and never tells of a failure."""
    wanted, unwanted = set(there), set(gone)

    async def fetch(ids: object) -> Json:
        return {live.id: {**live.found, **await read(live)}}

    def is_done(body: Json | None) -> bool:
        return body is not None and wanted <= set(body[table]) and unwanted.isdisjoint(body[table])

    if not is_done(live.body):
        what = f"Trove's agent to change the {table.strip('()')} (its log tells of a failure)"
        await live.watch((table, live.id), fetch, is_done, what, SECONDS)


async def write_databases(live: Remote, recorded: Sequence[Json], wanted: Sequence[Json]) -> None:
    found, names = live.found[DATABASES], [each["name"] for each in wanted]
    dropped = [each["name"] for each in recorded if each["name"] in found and each["name"] not in names]
    new = [
        {key: value for key, value in each.items() if value} for each in wanted if each["name"] not in found
    ]
    await _add(live, "databases", new)
    for name in dropped:
        await TROVE.on(live.cloud).delete("instances", live.id, "databases", _last_segment(name))
    await _await_agent(live, DATABASES, names, dropped)


async def write_users(live: Remote, recorded: Sequence[Json], wanted: Sequence[Json]) -> None:
    api, found = TROVE.on(live.cloud), live.found[USERS]
    before, after = ({account(user): user for user in users} for users in (recorded, wanted))
    new = [user for key, user in after.items() if key not in found]
    await _add(
        live, "users", [{**user, "databases": [{"name": name} for name in user["databases"]]} for user in new]
    )
    for key in sorted(after.keys() & found):
        user, path = after[key], ("instances", live.id, "users", _segment(key), "databases")
        if user["password"] != before.get(key, {}).get("password"):
            login = {name: user[name] for name in ("name", "host", "password")}
            await live.call("PUT", "users", json={"users": [login]})
        if grants := [{"name": name} for name in user["databases"] if name not in found[key]]:
            await api.put(*path, json={"databases": grants})
        for name in sorted({*found[key]} - {*user["databases"]}):
            await api.delete(*path, _last_segment(name))
    for key in (dropped := sorted(before.keys() & found.keys() - after.keys())):
        await api.delete("instances", live.id, "users", _segment(key))
    live.note(await read(live))
    await _await_agent(live, USERS, after, dropped)

"""The kinds of store, as a test sees them from outside."""

import gzip
import json
import shutil
import sqlite3
from contextlib import asynccontextmanager, closing

from hotplate.model.records import Batch, Phase, Record, StackKey, StackRecord
from hotplate.stacks.session import Settings, open_state
from tests.store.postgres import sql

TABLES = ("hotplate_stacks", "hotplate_records", "hotplate_events")


class Place:
    def __init__(self, world, url):
        self.world, self.url = world, str(url)
        self.key = StackKey(world.project_id, "RegionOne", "s")

    @asynccontextmanager
    async def open(self):
        async with open_state(Settings(self.world.cloud, self.url)) as (_, _, store):
            yield store

    def close(self):
        pass


class File(Place):
    def __init__(self, world):
        super().__init__(world, world.folder / "team" / "state.db")

    def _execute(self, statement):
        with closing(sqlite3.connect(self.url, isolation_level=None)) as database:
            database.execute(statement)

    def contents(self):
        return b"".join(
            file.read_bytes() for file in (self.world.folder / "team").glob("state.db*") if file.is_file()
        )

    def break_lock(self):
        shutil.rmtree(f"{self.url}.locks")

    def make_newer(self):
        self._execute("PRAGMA user_version = 3")

    def damage(self):
        self._execute("UPDATE hotplate_records SET document = substr(document, 1, 30)")


class Database(Place):
    def contents(self):
        return repr([sql(self.url, f"SELECT * FROM {table}") for table in TABLES]).encode()

    def break_lock(self):
        here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        sql(
            self.url,
            f"SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory' AND {here}",
        )

    def make_newer(self):
        sql(self.url, "UPDATE hotplate_format SET version = 3")

    def damage(self):
        sql(self.url, "UPDATE hotplate_records SET document = substr(document, 1, 30)")


class Container(Place):
    def __init__(self, world):
        super().__init__(world, "swift://state")

    def names(self, part=""):
        reply = self.world.api.request("GET", "swift", "state", params={"format": "json"})
        return (
            [entry["name"] for entry in reply.json() if part in entry["name"]]
            if reply.status_code == 200
            else []
        )

    def read(self, name):
        return self.world.api.request("GET", "swift", f"state/{name}").content

    def write(self, name, data, **headers):
        self.world.api.put("swift", f"state/{name}", data=data, headers=headers)

    def contents(self):
        stored = map(self.read, self.names("/log/"))
        return b"".join(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data for data in stored)

    def break_lock(self):
        [lease] = self.names("/lease")
        self.world.api.delete("swift", f"state/{lease}")

    def make_newer(self):
        self.write(self.names("/log/")[-1], gzip.compress(json.dumps({"hotplate_log": 3}).encode()))

    def damage(self):
        name = self.names("/log/")[-1]
        self.write(name, self.read(name)[5:])

    def close(self):
        for name in [*(f"/{name}" for name in self.names()), ""]:
            self.world.api.request("DELETE", "swift", f"state{name}")


class Bucket(Container):
    def __init__(self, world, server, monkeypatch):
        import botocore.session

        server.use(monkeypatch)
        self.name, self.client = world.unique, botocore.session.get_session().create_client("s3")
        Place.__init__(self, world, f"s3://{self.name}/our team")

    def names(self, part=""):
        try:
            listed = self.client.list_objects_v2(Bucket=self.name).get("Contents", ())
        except self.client.exceptions.NoSuchBucket:
            return []
        return [entry["Key"] for entry in listed if part in entry["Key"]]

    def read(self, name):
        return self.client.get_object(Bucket=self.name, Key=name)["Body"].read()

    def write(self, name, data):
        self.client.put_object(Bucket=self.name, Key=name, Body=data)

    def break_lock(self):
        [lease] = self.names("/lease")
        self.client.delete_object(Bucket=self.name, Key=lease)

    def close(self):
        self.client.close()


def batch(*tokens, drop=(), events=(), name="s", **inputs):
    records = {
        token: json.dumps(Record(token, "Toy", token, Phase.READY, inputs=inputs).to_json())
        for token in tokens
    }
    stack = json.dumps(StackRecord(name, "id", source=inputs).to_json())
    return Batch({**records, **dict.fromkeys(drop)}, list(events), stack)


async def tokens(store, key):
    stored = await store.load(key)
    return stored and sorted(record.token for record in stored.records)

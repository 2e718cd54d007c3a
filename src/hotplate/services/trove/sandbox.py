"""The stand-in for Trove. An instance has a port in the provider's project, and no server or volume."""

from urllib.parse import unquote

from hotplate.sandbox import paging, quotas, work
from hotplate.sandbox import schema as s
from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.collection import REQUIRED, Collection, Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, acting_for, named_fault, new_id, provider
from hotplate.services.neutron.sandbox.ports import PORTS
from hotplate.services.nova.sandbox.flavors import FLAVORS

TROVE = Api(
    "database",
    "trove",
    "/database/v1.0/{project}",
    r"/database/v1\.0(/[0-9a-f]{32})?",
    named_fault,
    announce("/database/v1.0", "v1.0"),
    quotas={"database_instances": 1000, "database_gigabytes": 100_000},
)
STOCK = {"mysql": ["8.0", "8.4"], "mariadb": ["11.4"]}  # the last version is the default
_NAMED = s.list_of(s.shape({"name": s.NAME}, ["name"], others=True))
_USERS = s.list_of(
    s.shape({"name": s.NAME, "password": s.NAME, "host": s.NAME, "databases": _NAMED}, ["name", "password"])
)
_NIC = s.shape({**dict.fromkeys(("net-id", "network_id", "subnet_id"), s.uuid), "ip_address": s.address})


def _datastores(db: Store) -> dict[str, list[str]]:
    """A version that was made up is one of every datastore."""
    more = [doc["name"] for doc in db.find("trove version")]
    found = STOCK | {doc["name"]: ["1.0"] for doc in db.find("trove datastore")}
    return {name: more + versions for name, versions in found.items()}


def _account(user: Doc) -> str:
    return f"{user['name']}@{user.get('host', '%')}"


class Instances(Collection):
    api, path, key, title, detail, update_method = (
        TROVE,
        "instances",
        "instance",
        "Instance",
        True,
        "PATCH PUT",
    )
    filters, pages, times, time_suffix = (), paging.Style(size=20, most=20), ("created", "updated"), ""
    fields = {
        "name": Field(s.NAME, REQUIRED),
        "volume": fixed(s.shape({"size": s.integer(1)}, ["size"]), None),
        "datastore": fixed(s.shape({"type": s.NAME, "version": s.NAME}), {}),
        **dict.fromkeys(
            ("flavorRef", "availability_zone", "replica_of"), Field(s.NAME, None, put=False, hidden=True)
        ),
        "restorePoint": Field(s.shape({"backupRef": s.uuid}, ["backupRef"]), None, put=False, hidden=True),
        "nics": Field(s.list_of(_NIC, 1), [], put=False, hidden=True),
        "databases": Field(_NAMED, [], put=False, hidden=True),
        "users": Field(_USERS, [], put=False, hidden=True),
    }
    computed = {"region": "RegionOne", "access": {}}
    statuses = {"create": 200, "update": 202, "delete": 202, "quota": 413}
    pending = {"create": {"status": "BUILD"}, "delete": {"status": "SHUTDOWN"}}

    def lists_everyone(self, call: Call) -> bool:
        return False

    def prepare(self, call: Call, doc: Doc) -> None:
        if doc["replica_of"]:
            if any(doc[key] for key in ("flavorRef", "volume", "datastore", "databases", "users")):
                raise Refusal(
                    400, "Cannot specify flavor, datastore, volume or users when creating replicas."
                )
            source = self.idle(call, doc["replica_of"])
            doc.update(
                {key: source[key] for key in ("flavorRef", "volume", "datastore", "databases", "users")}
            )
        if not doc["volume"]:
            raise Refusal(400, "Volume size was not specified.")
        FLAVORS.referred(provider(call.db), doc["flavorRef"])
        if doc["restorePoint"]:
            BACKUPS.need(call, doc["restorePoint"]["backupRef"])
        kind = doc["datastore"].get("type", "mysql")
        versions = _datastores(call.db).get(kind, [""])
        if not (version := doc["datastore"].get("version", versions[-1])) or version not in versions:
            raise Refusal(400, f"Datastore '{kind}' has no version '{version}'.")
        doc.update(datastore={"type": kind, "version": version})
        doc["_usage"] = {"database_instances": 1, "database_gigabytes": doc["volume"]["size"]}
        if over := quotas.exceeded(call.db, call.project, doc["_usage"]):
            raise self.refusal("quota", f"Quota exceeded for resources: {sorted(over)}.")

    def finish(self, db: Store, doc: Doc) -> None:
        fault = work.planned_failure(db, "database", doc["name"])
        for nic in () if fault else doc["nics"]:
            port = {"network_id": nic.get("network_id") or nic["net-id"], "device_id": doc["id"]}
            if "subnet_id" in nic:
                port["fixed_ips"] = [{key: nic[key] for key in ("subnet_id", "ip_address") if key in nic}]
            try:
                PORTS.make(provider(db), {**port, "device_owner": "compute:nova"})
            except Refusal as refusal:
                fault = f"Failed to create User port for instance {doc['id']}: {refusal.message}"
        doc.update({"status": "ERROR", "fault": {"message": fault}} if fault else {"status": "ACTIVE"})

    def idle(self, call: Call, instance_id: str) -> Doc:
        if (doc := self.own(call, instance_id))["status"] != "ACTIVE":
            raise Refusal(422, f"Instance {instance_id} is not ready, status: {doc['status']}.")
        return doc

    def replicas(self, db: Store, doc: Doc) -> list[Doc]:
        return [
            other
            for other in db.find(self.kind, "_project", doc["_project"])
            if other["replica_of"] == doc["id"]
        ]

    def release(self, call: Call, doc: Doc) -> None:
        if doc["status"] == "BUILD":
            raise Refusal(422, f"Instance {doc['id']} is not ready. (Status is BUILD).")
        if self.replicas(call.db, doc):
            raise Refusal(403, "Detach replicas before deleting replica source.")

    def remove(self, db: Store, doc: Doc) -> None:
        for port in db.find("port", "device_id", doc["id"]):
            PORTS.drop(acting_for(db, port["project_id"]), port)
        super().remove(db, doc)

    def reply(self, call: Call, action: str, doc: Doc) -> Reply:
        return Reply(202) if action == "update" else super().reply(call, action, doc)

    def view(self, call: Call, doc: Doc) -> Doc:
        addresses = [
            {"address": entry["ip_address"], "type": "private", "network": port["network_id"]}
            for port in call.db.find("port", "device_id", doc["id"])
            for entry in port["fixed_ips"]
        ]
        optional = {
            "addresses": addresses,
            "ip": [entry["address"] for entry in addresses],
            "replica_of": doc["replica_of"] and {"id": doc["replica_of"]},
            "replicas": [{"id": other["id"]} for other in self.replicas(call.db, doc)],
        }
        shown = {"flavor": {"id": doc["flavorRef"]}, "links": call.links("instances", doc["id"])}
        return super().view(call, doc) | shown | {key: value for key, value in optional.items() if value}


class Backups(Collection):
    api, path, key, title = TROVE, "backups", "backup", "Backup"
    fields = {"name": fixed(s.NAME, REQUIRED), "instance": fixed(s.uuid, None)}
    computed, statuses = {"status": "COMPLETED"}, {"create": 202, "delete": 202}
    made_up = "database backup", {}


INSTANCES, BACKUPS = Instances(), Backups()


@TROVE.invents("database instance", INSTANCES.kind)
def _made_up_instance(call: Call, name: str, object_id: str) -> None:
    request = {"name": name, "flavorRef": call.db.find("flavor")[0]["id"], "volume": {"size": 1}}
    work.finish(call.db, INSTANCES.make(call, request, id=object_id, _made_up=True))


@TROVE.invents("datastore", "trove datastore")
def _made_up_datastore(call: Call, name: str, object_id: str) -> None:
    call.db.add("trove datastore", None, {"id": object_id, "name": name})


@TROVE.invents("datastore version", "trove version")
def _made_up_version(call: Call, name: str, object_id: str) -> None:
    call.db.add("trove version", None, {"id": new_id(), "name": name})


@TROVE.on("GET", "datastores")
def datastores(call: Call) -> Doc:
    return {"datastores": [{"id": name, "name": name} for name in _datastores(call.db)]}


@TROVE.on("GET", "datastores/{}/versions")
def versions(call: Call, name: str) -> Doc:
    if name not in (found := _datastores(call.db)):
        raise Refusal(400, f"Datastore '{name}' cannot be found.")
    return {"versions": [{"id": version, "name": version} for version in found[name]]}


@TROVE.on("GET", "flavors")
def flavors(call: Call) -> Doc:
    found = (doc for doc in call.db.find("flavor") if FLAVORS.visible(call, doc))
    return {"flavors": [{"id": None, "str_id": doc["id"], "name": doc["name"]} for doc in found]}


@TROVE.on("GET", "limits")
def limits(call: Call) -> Doc:
    names = {"max_instances": "database_instances", "max_volumes": "database_gigabytes"}
    return {
        "limits": [
            {"verb": "ABSOLUTE", **{key: quotas.limit(call.db, call.project, names[key]) for key in names}}
        ]
    }


@TROVE.on("POST", "instances/{}/action")
def resize(call: Call, instance_id: str) -> Reply:
    doc = INSTANCES.idle(call, instance_id)
    given = s.body(call, "resize", {"flavorRef": s.NAME, "volume": INSTANCES.fields["volume"].check})
    resized = [doc]
    if "volume" in given:
        if given["volume"]["size"] <= doc["volume"]["size"]:
            raise Refusal(400, "The new volume 'size' must be larger than the current volume size.")
        resized += [INSTANCES.idle(call, other["id"]) for other in INSTANCES.replicas(call.db, doc)]
        given["_usage"] = {"database_instances": 1, "database_gigabytes": given["volume"]["size"]}
    elif FLAVORS.referred(provider(call.db), given.get("flavorRef"))["id"] == doc["flavorRef"]:
        raise Refusal(400, "The new flavor id must be different than the current flavor id.")
    for each in resized:
        work.begin(call.db, {**each, "status": "RESIZE"}, "set", status="ACTIVE", **given)
    return Reply(202)


def _without_format(segment: str) -> str:
    return segment.rsplit(".", 1)[0]


def _store(call: Call, doc: Doc, **tables: list[Doc]) -> Reply:
    call.db.put({**doc, **tables})
    return Reply(202)


@TROVE.on("GET POST", "instances/{}/databases")
def databases(call: Call, instance_id: str) -> Reply:
    doc = INSTANCES.idle(call, instance_id)
    names = sorted(each["name"] for each in doc["databases"])
    if call.method == "GET":
        return Reply(200, {"databases": [{"name": name} for name in names]})
    new = s.member(call, "databases", _NAMED)
    if any(each["name"] in names for each in new):
        raise Refusal(400, "A database with that name already exists.")
    return _store(call, doc, databases=doc["databases"] + new)


@TROVE.on("DELETE", "instances/{}/databases/{}")
def delete_database(call: Call, instance_id: str, name: str) -> Reply:
    doc, name = INSTANCES.idle(call, instance_id), _without_format(name)
    if (rest := [each for each in doc["databases"] if each["name"] != name]) == doc["databases"]:
        raise Refusal(404, f"Database {name} cannot be found on the instance.")
    return _store(call, doc, databases=rest)


def _user(doc: Doc, key: str) -> Doc:
    for user in doc["users"]:
        if _account(user) in (unquote(key), f"{unquote(key)}@%"):
            found: Doc = user
            return found
    raise Refusal(404, f"User {key} cannot be found on the instance.")


@TROVE.on("GET POST PUT", "instances/{}/users")
def users(call: Call, instance_id: str) -> Reply:
    doc = INSTANCES.idle(call, instance_id)
    if call.method == "GET":
        found = sorted(doc["users"], key=_account)
        return Reply(
            200, {"users": [{key: user[key] for key in ("name", "host", "databases")} for user in found]}
        )
    for given in s.member(call, "users", _USERS):
        if call.method == "PUT":
            _user(doc, _account(given))["password"] = given["password"]
        elif _account(given) in map(_account, doc["users"]):
            raise Refusal(400, f"A user with the name {given['name']} already exists.")
        else:
            doc["users"].append({"host": "%", "databases": [], **given})
    return _store(call, doc)


@TROVE.on("DELETE", "instances/{}/users/{}")
def delete_user(call: Call, instance_id: str, key: str) -> Reply:
    doc = INSTANCES.idle(call, instance_id)
    doc["users"].remove(_user(doc, key))
    return _store(call, doc)


@TROVE.on("PUT", "instances/{}/users/{}/databases")
def grant(call: Call, instance_id: str, key: str) -> Reply:
    user = _user(doc := INSTANCES.idle(call, instance_id), key)
    user["databases"] += [
        each for each in s.member(call, "databases", _NAMED) if each not in user["databases"]
    ]
    return _store(call, doc)


@TROVE.on("DELETE", "instances/{}/users/{}/databases/{}")
def revoke(call: Call, instance_id: str, key: str, name: str) -> Reply:
    user = _user(doc := INSTANCES.idle(call, instance_id), key)
    name = _without_format(name)
    if {"name": name} not in user["databases"]:
        raise Refusal(404, f"Database {name} cannot be found on the instance.")
    user["databases"].remove({"name": name})
    return _store(call, doc)

"""The stand-in for Magnum."""

from hotplate.sandbox import paging, quotas, work
from hotplate.sandbox import schema as s
from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.collection import REQUIRED, Collection, Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, admin_only, listed_fault

MAGNUM = Api(
    "container-infrastructure-management",
    "magnum",
    "/container-infra/v1",
    "/container-infra/v1",
    listed_fault,
    announce("/container-infra/v1", "v1", max_version="1.10", min_version="1.1"),
    microversions=("container-infra", 1, 1, 10),
    quotas={"clusters": 20},
)
_LABELS = Field(s.map_of(s.TEXT, s.anything), {})
_ROLES = {"master": "master_count", "worker": "node_count"}


class Entries(Collection):
    api, detail, null_is_default, update_method = MAGNUM, True, True, ""
    owner_keys, times, time_suffix = ("project_id",), ("created_at", "updated_at"), "+00:00"
    filters, pages = (), paging.Style(links="top")

    def view(self, call: Call, doc: Doc) -> Doc:
        shown = super().view(call, doc)
        return {"uuid": shown.pop("id"), **shown}


class Templates(Entries):
    path, title = "clustertemplates", "ClusterTemplate"
    fields = {
        "coe": Field(s.one_of("kubernetes", "swarm", "mesos"), REQUIRED),
        "image_id": Field(s.NAME, REQUIRED),
        **dict.fromkeys(
            (
                *("name", "flavor_id", "master_flavor_id", "keypair_id", "dns_nameserver", "volume_driver"),
                *("external_network_id", "fixed_network", "fixed_subnet", "docker_storage_driver"),
                *("http_proxy", "https_proxy", "no_proxy"),
            ),
            Field(s.NAME, None),
        ),
        **dict.fromkeys(("tls_disabled", "registry_enabled", "master_lb_enabled"), Field(s.boolean, False)),
        "floating_ip_enabled": Field(s.boolean, True),
        "public": Field(s.boolean, False, admin=True),
        "network_driver": Field(s.NAME, "flannel"),
        "docker_volume_size": Field(s.integer(1), None),
        "server_type": Field(s.one_of("vm", "bm"), "vm"),
        "tags": Field(s.TEXT, None),
        "labels": _LABELS,
    }
    made_up = "cluster template", {"coe": "kubernetes", "image_id": "made-up", "master_lb_enabled": True}

    def check(self, call: Call, doc: Doc) -> None:
        if doc["docker_storage_driver"] == "devicemapper" and (doc["docker_volume_size"] or 0) < 3:
            raise Refusal(
                400, "docker volume size is not valid, expecting minimum value 3GB for devicemapper."
            )
        doc["_public"] = doc["public"]

    def release(self, call: Call, doc: Doc) -> None:
        if any(cluster["cluster_template_id"] == doc["id"] for cluster in call.db.find(CLUSTERS.kind)):
            raise Refusal(400, f"ClusterTemplate {doc['id']} is referenced by one or multiple clusters.")


class Clusters(Entries):
    path, title, quota = "clusters", "Cluster", "clusters"
    fields = {
        "name": fixed(s.text(242, 1, "[a-zA-Z][a-zA-Z0-9_.-]*"), None),
        "cluster_template_id": fixed(s.NAME, REQUIRED),
        **dict.fromkeys(("keypair", "discovery_url"), fixed(s.NAME, None)),
        **dict.fromkeys(_ROLES.values(), fixed(s.integer(1), 1)),
        "create_timeout": fixed(s.integer(), 60),
        "labels": _LABELS,
    }
    computed = dict.fromkeys(("status_reason", "stack_id", "api_address", "coe_version", "container_version"))
    statuses = {"create": 202}
    pending = {
        action: {"status": f"{action.upper()}_IN_PROGRESS"} for action in ("create", "update", "delete")
    }

    def prepare(self, call: Call, doc: Doc) -> None:
        template = TEMPLATES.referred(call, doc["cluster_template_id"])
        doc.update(
            keypair=doc["keypair"] or template["keypair_id"], labels=doc["labels"] or template["labels"]
        )
        if doc["master_count"] > 1 and not template["master_lb_enabled"]:
            raise Refusal(400, "master_count must be 1 when master_lb_enabled is False")

    def reply(self, call: Call, action: str, doc: Doc) -> Reply:
        return Reply(202, {"uuid": doc["id"]}) if action == "create" else super().reply(call, action, doc)

    def finish(self, db: Store, doc: Doc) -> None:
        fault = work.planned_failure(db, "cluster", doc["name"])
        doc.update(status=doc["status"].replace("IN_PROGRESS", "FAILED" if fault else "COMPLETE"))
        doc.update(status_reason=fault, api_address="https://192.0.2.10:6443", coe_version="v1.33.0")

    def derived(self, call: Call, doc: Doc) -> Doc:
        return {
            f"{role}_addresses": [f"192.0.2.{first + number % 90}" for number in range(doc[f"{role}_count"])]
            for role, first in (("master", 10), ("node", 100))
        }


TEMPLATES, CLUSTERS = Templates(), Clusters()


@MAGNUM.on("PATCH", "clustertemplates/{}")
def change_template(call: Call, template_id: str) -> Reply:
    doc = TEMPLATES.own(call, template_id)
    step = s.shape(
        {"op": s.one_of("add", "replace", "remove"), "path": s.NAME, "value": s.anything}, ["op", "path"]
    )
    patch = s.checked("patch", call.json(), s.list_of(step))
    given = TEMPLATES.checked(call, {each["path"][1:]: each.get("value") for each in patch}, "update")
    changed = [key for key in given if given[key] != doc[key]]
    if changed not in ([], ["name"], ["tags"]) and not (changed == ["public"] and given["public"]):
        TEMPLATES.release(call, doc)
    doc.update(given)
    TEMPLATES.check(call, doc)
    TEMPLATES.touch(call.db, doc)
    return TEMPLATES.reply(call, "update", doc)


@MAGNUM.on("GET", "clusters/{}/nodegroups")
def node_groups(call: Call, cluster_id: str) -> Doc:
    doc = CLUSTERS.need(call, cluster_id)
    return {
        "nodegroups": [
            dict.fromkeys(("uuid", "name"), f"default-{role}")
            | {"role": role, "is_default": True, "node_count": doc[count], "status": doc["status"]}
            for role, count in _ROLES.items()
        ]
    }


@MAGNUM.on("POST", "clusters/{}/actions/resize")
def resize(call: Call, cluster_id: str) -> Reply:
    doc, groups = CLUSTERS.own(call, cluster_id), {f"default-{role}": count for role, count in _ROLES.items()}
    shape = s.shape({"node_count": s.integer(1), "nodegroup": s.one_of(*groups)}, ["node_count"])
    given = s.checked("body", call.json(), shape)
    doc[groups[given.get("nodegroup", "default-worker")]] = given["node_count"]
    CLUSTERS.begin(call.db, "update", doc)
    return Reply(202, {"uuid": cluster_id})


@MAGNUM.on("GET", "quotas/{}/Cluster")
def quota(call: Call, project: str) -> Doc:
    return {
        "project_id": project,
        "resource": "Cluster",
        "hard_limit": quotas.limit(call.db, project, "clusters"),
    }


@MAGNUM.on("POST", "quotas")
def set_quota(call: Call) -> Reply:
    admin_only(call, "quota:create")
    fields = {"project_id": s.NAME, "resource": s.one_of("Cluster"), "hard_limit": s.integer()}
    given = s.checked("body", call.json(), s.shape(fields, fields))
    quotas.change(call.db, given["project_id"], {"clusters": given["hard_limit"]}, force=True)
    return Reply(201, given)

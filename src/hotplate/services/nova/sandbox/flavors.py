"""Flavors, their extra specs and who may use them."""

from typing import Any

from hotplate.sandbox import checks as c
from hotplate.sandbox import paging
from hotplate.sandbox.apis import NOVA
from hotplate.sandbox.store import Doc, Store, shown
from hotplate.sandbox.web import Call, Refusal, Reply, admin_only, new_id

from .common import NAME, from_version, since

PUBLIC, EPHEMERAL = "os-flavor-access:is_public", "OS-FLV-EXT-DATA:ephemeral"
_SPECS = c.map_of(
    c.text(255, 1, r"[a-zA-Z0-9\-_:. ]+"),
    lambda value: c.TEXT(str(value) if type(value) in (int, float) else value),
)
_POLICY = c.one_of("dedicated", "shared", "mixed")
HARDWARE_SPECS: dict[str, c.Check] = {
    **dict.fromkeys(("cpu_cores", "cpu_sockets", "cpu_threads", "numa_nodes"), c.integer(1)),
    **dict.fromkeys(
        ("cpu_max_cores", "cpu_max_sockets", "cpu_max_threads", "serial_port_count"), c.integer()
    ),
    **dict.fromkeys(("boot_menu", "cpu_realtime", "hide_hypervisor_id", "locked_memory", "pmu"), c.boolean),
    **dict.fromkeys(("mem_encryption", "vif_multiqueue_enabled", "virtio_packed_ring"), c.boolean),
    **dict.fromkeys(("cpu_dedicated_mask", "cpu_realtime_mask", "numa_cpus", "numa_mem", "pmem"), c.TEXT),
    **dict.fromkeys(("tpm_model", "tpm_version", "viommu_model", "pci_numa_affinity_policy"), c.TEXT),
    "cpu_policy": _POLICY,
    "cpu_thread_policy": c.one_of("prefer", "isolate", "require"),
    "emulator_threads_policy": c.one_of("isolate", "share"),
    "mem_page_size": c.text(pattern=r"large|small|any|\d+([kKMGT]i?)?(b|bit|B)?"),
    "watchdog_action": c.one_of("none", "pause", "poweroff", "reset", "disabled"),
}


def _usable(call: Call, flavor: Doc) -> bool:
    return bool(flavor[PUBLIC]) or call.project in flavor["_access"]


def need_flavor(call: Call, flavor_id: Any, status: int = 404) -> Doc:
    flavor = call.db.get("flavor", flavor_id)
    if not flavor or not (call.admin or _usable(call, flavor)):
        raise Refusal(status, f"Flavor {flavor_id} could not be found.")
    return flavor


def _view(call: Call, flavor: Doc, *, detail: bool = True) -> Doc:
    common = {
        "links": call.links("flavors", flavor["id"]),
        **since(call, {"description": (flavor["_description"], 55)}),
    }
    if not detail:
        return {"id": flavor["id"], "name": flavor["name"], **common}
    versioned = {
        "extra_specs": (flavor["_specs"], 61),
        "swap": (flavor["swap"] or "", 0, 74),
        "rxtx_factor": (flavor["_rxtx"], 0, 101),
        "OS-FLV-DISABLED:disabled": (False, 0, 101),
    }
    return {**shown(flavor), **common, **since(call, versioned)}


def make_flavor(db: Store, given: Doc) -> Doc:
    doc = {
        "id": str(given.get("id") or new_id()),
        **{key: given[key] for key in ("name", "ram", "disk", "vcpus")},
        "swap": given.get("swap", 0),
        EPHEMERAL: given.get(EPHEMERAL, 0),
        PUBLIC: given.get(PUBLIC, True),
        "_description": given.get("description"),
        "_rxtx": given.get("rxtx_factor", 1.0),
        "_specs": {},
        "_access": [],
    }
    if db.get("flavor", doc["id"]):
        raise Refusal(409, f"Flavor with ID {doc['id']} already exists.")
    if db.first("flavor", "name", doc["name"]):
        raise Refusal(409, f"Flavor with name {doc['name']} already exists.")
    return db.add("flavor", None, doc)


def _factor(value: Any) -> float:
    if float(str(value)) <= 0:
        raise ValueError(f"{value} is less than or equal to the minimum of 0")
    return float(value)


@NOVA.on("POST", "/flavors")
def create(call: Call) -> Doc:
    fields = {
        "name": NAME,
        "ram": c.integer(1),
        "vcpus": c.integer(1),
        "disk": c.integer(),
        "swap": c.integer(),
        "id": c.optional(lambda value: c.text(255, 1, r"(?! )[a-zA-Z0-9. _-]+(?<! )")(str(value))),
        EPHEMERAL: c.integer(),
        PUBLIC: c.boolean,
        **since(call, {"description": (c.optional(c.text(65535)), 55), "rxtx_factor": (_factor, 0, 101)}),
    }
    given = c.body(call, "flavor", fields, ["name", "ram", "vcpus", "disk"])
    admin_only(call, "os_compute_api:os-flavor-manage:create")
    return {"flavor": _view(call, make_flavor(call.db, given))}


@NOVA.on("GET", "/flavors")
@NOVA.on("GET", "/flavors/detail")
def list_flavors(call: Call) -> Doc:
    public = call.arg("is_public", "true").lower() if call.admin else "true"
    least = {key: c.checked(key, call.arg(key, "0"), c.integer()) for key in ("minRam", "minDisk")}

    def keep(flavor: Doc) -> bool:
        visible = public == "none" or (
            _usable(call, flavor) if c.checked("is_public", public, c.boolean) else not flavor[PUBLIC]
        )
        named = call.version < 102 or call.arg("name") in flavor["name"]
        return visible and named and flavor["ram"] >= least["minRam"] and flavor["disk"] >= least["minDisk"]

    found, following = paging.page(call, ["flavor"], call.db.select("flavor"), keep)
    return paging.listing(
        "flavors", [_view(call, doc, detail="detail" in call.path) for doc in found], following
    )


@NOVA.on("GET", "/flavors/{}")
def show(call: Call, flavor_id: str) -> Doc:
    return {"flavor": _view(call, need_flavor(call, flavor_id))}


@NOVA.on("PUT", "/flavors/{}")
def describe(call: Call, flavor_id: str) -> Doc:
    from_version(call, 55)
    admin_only(call, "os_compute_api:os-flavor-manage:update")
    given = c.body(call, "flavor", {"description": c.optional(c.text(65535))}, ["description"])
    return {
        "flavor": _view(
            call, call.db.put({**need_flavor(call, flavor_id), "_description": given["description"]})
        )
    }


@NOVA.on("DELETE", "/flavors/{}")
def delete(call: Call, flavor_id: str) -> Reply:
    admin_only(call, "os_compute_api:os-flavor-manage:delete")
    call.db.remove(need_flavor(call, flavor_id))
    return Reply(202)


def _set_specs(call: Call, flavor: Doc, specs: Doc) -> None:
    admin_only(call, "os_compute_api:os-flavor-extra-specs:create")
    for key, value in specs.items() if call.version >= 86 else ():
        if key.startswith("hw:"):
            if not (check := HARDWARE_SPECS.get(key[3:].partition(".")[0])):
                raise Refusal(
                    400, f"Validation failed; extra spec '{key}' does not appear to be a valid extra spec."
                )
            c.checked(key, value, check)
    flavor["_specs"].update(specs)
    call.db.put(flavor)


@NOVA.on("GET POST", "/flavors/{}/os-extra_specs")
def extra_specs(call: Call, flavor_id: str) -> Doc:
    flavor = need_flavor(call, flavor_id)
    if call.method == "GET":
        return {"extra_specs": flavor["_specs"]}
    _set_specs(call, flavor, c.member(call, "extra_specs", _SPECS))
    return {"extra_specs": call.json()["extra_specs"]}


@NOVA.on("GET PUT DELETE", "/flavors/{}/os-extra_specs/{}")
def extra_spec(call: Call, flavor_id: str, key: str) -> Reply:
    flavor = need_flavor(call, flavor_id)
    if call.method == "PUT":
        if list(specs := c.checked("body", call.json(), _SPECS)) != [key]:
            raise Refusal(400, "Request body and URI mismatch")
        _set_specs(call, flavor, specs)
    if key not in flavor["_specs"]:
        raise Refusal(404, f"Flavor {flavor_id} has no extra specs with key {key}.")
    if call.method != "DELETE":
        return Reply(200, {key: flavor["_specs"][key]})
    admin_only(call, "os_compute_api:os-flavor-extra-specs:delete")
    del flavor["_specs"][key]
    call.db.put(flavor)
    return Reply(200)


def _access(flavor: Doc) -> Doc:
    return {
        "flavor_access": [{"flavor_id": flavor["id"], "tenant_id": project} for project in flavor["_access"]]
    }


@NOVA.on("GET", "/flavors/{}/os-flavor-access")
def list_access(call: Call, flavor_id: str) -> Doc:
    admin_only(call, "os_compute_api:os-flavor-access")
    if (flavor := need_flavor(call, flavor_id))[PUBLIC]:
        raise Refusal(404, "Access list not available for public flavors.")
    return _access(flavor)


def check_project(db: Store, project: str) -> None:
    if not db.get("project", project):
        raise Refusal(400, f"Project ID {project} is not a valid project.")


@NOVA.on("POST", "/flavors/{}/action")
def change_access(call: Call, flavor_id: str) -> Doc:
    action = c.action(call, ("addTenantAccess", "removeTenantAccess"))
    admin_only(call, "os_compute_api:os-flavor-access")
    flavor, project = (
        need_flavor(call, flavor_id),
        c.body(call, action, {"tenant": c.NAME}, ["tenant"])["tenant"],
    )
    if action == "removeTenantAccess":
        if project not in flavor["_access"]:
            raise Refusal(404, f"Flavor access not found for {flavor_id} / {project} combination.")
        flavor["_access"].remove(project)
    else:
        check_project(call.db, project)
        if flavor[PUBLIC] and call.version >= 7:
            raise Refusal(409, "Can not add access to a public flavor.")
        if project in flavor["_access"]:
            raise Refusal(
                409, f"Flavor access already exists for flavor {flavor_id} and project {project} combination."
            )
        flavor["_access"].append(project)
    return _access(call.db.put(flavor))

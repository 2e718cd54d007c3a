"""Flavors, their extra specs and who may use them."""

from collections.abc import Callable
from typing import Any

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Field, fixed
from hotplate.sandbox.metadata import add_routes
from hotplate.sandbox.offered import Offered
from hotplate.sandbox.store import Doc, Store, shown
from hotplate.sandbox.web import Call, Refusal, admin_only, new_id
from . import NOVA
from .common import NAME, from_version, since

PUBLIC, EPHEMERAL = "os-flavor-access:is_public", "OS-FLV-EXT-DATA:ephemeral"
_SPECS = s.map_of(
    s.text(255, 1, r"[a-zA-Z0-9\-_:. ]+"),
    lambda value: s.TEXT(str(value) if type(value) in (int, float) else value),
)
_POLICY = s.one_of("dedicated", "shared", "mixed")
HARDWARE_SPECS: dict[str, s.Check] = {
    **dict.fromkeys(("cpu_cores", "cpu_sockets", "cpu_threads", "numa_nodes"), s.integer(1)),
    **dict.fromkeys(
        ("cpu_max_cores", "cpu_max_sockets", "cpu_max_threads", "serial_port_count"), s.integer()
    ),
    **dict.fromkeys(("boot_menu", "cpu_realtime", "hide_hypervisor_id", "locked_memory", "pmu"), s.boolean),
    **dict.fromkeys(("mem_encryption", "vif_multiqueue_enabled", "virtio_packed_ring"), s.boolean),
    **dict.fromkeys(("cpu_dedicated_mask", "cpu_realtime_mask", "numa_cpus", "numa_mem", "pmem"), s.TEXT),
    **dict.fromkeys(("tpm_model", "tpm_version", "viommu_model", "pci_numa_affinity_policy"), s.TEXT),
    "cpu_policy": _POLICY,
    "cpu_thread_policy": s.one_of("prefer", "isolate", "require"),
    "emulator_threads_policy": s.one_of("isolate", "share"),
    "mem_page_size": s.text(pattern=r"large|small|any|\d+([kKMGT]i?)?(b|bit|B)?"),
    "watchdog_action": s.one_of("none", "pause", "poweroff", "reset", "disabled"),
}


def _factor(value: Any) -> float:
    if float(str(value)) <= 0:
        raise ValueError(f"{value} is less than or equal to the minimum of 0")
    return float(value)


class Flavors(Offered):
    api, path, key, kind, title = NOVA, "flavors", "flavor", "flavor", "Flavor"
    public_key, detail = PUBLIC, True
    project_word, tells_access = "tenant", True
    made_up = "flavor", {"vcpus": 2, "ram": 4096, "disk": 80, "swap": 8192, EPHEMERAL: 80}
    fields = {
        "name": fixed(NAME, REQUIRED),
        **dict.fromkeys(("ram", "vcpus"), fixed(s.integer(1), REQUIRED)),
        **dict.fromkeys(("swap", EPHEMERAL), fixed(s.integer(), 0)),
        "disk": fixed(s.integer(), REQUIRED),
        "id": fixed(s.optional(lambda value: s.text(255, 1, r"(?! )[a-zA-Z0-9. _-]+(?<! )")(str(value)))),
        PUBLIC: fixed(s.boolean, True),
        "description": Field(s.optional(s.text(65535)), None, versions=range(55, 1000)),
        "rxtx_factor": Field(_factor, 1.0, put=False, versions=range(102)),
    }

    def prepare(self, call: Call, doc: Doc) -> None:
        doc.update(
            id=doc["id"] or new_id(),
            _specs={},
            _description=doc.pop("description"),
            _rxtx=doc.pop("rxtx_factor"),
        )
        if call.db.get("flavor", doc["id"]):
            raise Refusal(409, f"Flavor with ID {doc['id']} already exists.")

    def allow(self, call: Call, action: str, *ids: str) -> None:
        from_version(call, 55 if action == "update" else 0)
        super().allow(call, action)

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        if "description" not in given:
            raise Refusal(400, "'description' is a required property")
        doc["_description"] = given["description"]

    def check_access(self, call: Call, doc: Doc, project: str, adding: bool) -> None:
        if adding:
            check_project(call.db, project)
            if doc[PUBLIC] and call.version >= 7:
                raise Refusal(409, "Can not add access to a public flavor.")

    def selector(self, call: Call) -> Callable[[Doc], bool]:
        ram, disk = (s.checked(key, call.arg(key, "0"), s.integer()) for key in ("minRam", "minDisk"))
        part = call.arg("name") if call.version >= 102 else ""
        return lambda doc: part in doc["name"] and doc["ram"] >= ram and doc["disk"] >= disk

    def view(self, call: Call, doc: Doc) -> Doc:
        common = {
            "links": call.links("flavors", doc["id"]),
            **since(call, {"description": (doc["_description"], 55)}),
        }
        if call.method == "GET" and call.path.strip("/") == "flavors":
            return {"id": doc["id"], "name": doc["name"], **common}
        versioned = {
            "extra_specs": (doc["_specs"], 61),
            "swap": (doc["swap"] or "", 0, 74),
            "rxtx_factor": (doc["_rxtx"], 0, 101),
            "OS-FLV-DISABLED:disabled": (False, 0, 101),
        }
        return {**shown(doc), **common, **since(call, versioned)}


FLAVORS = Flavors()


def _set_specs(call: Call, flavor_id: str, specs: Doc) -> None:
    flavor = FLAVORS.need(call, flavor_id)
    admin_only(call, "os_compute_api:os-flavor-extra-specs:create")
    for key, value in specs.items() - flavor["_specs"].items() if call.version >= 86 else ():
        if key.startswith("hw:"):
            if not (check := HARDWARE_SPECS.get(key[3:].partition(".")[0])):
                raise Refusal(
                    400, f"Validation failed; extra spec '{key}' does not appear to be a valid extra spec."
                )
            s.checked(key, value, check)
    call.db.put({**flavor, "_specs": specs})


add_routes(
    NOVA, "flavors/{}/os-extra_specs", _SPECS, lambda *at: FLAVORS.need(*at)["_specs"], _set_specs, 200
)


def check_project(db: Store, project: str) -> None:
    if not db.get("project", project):
        raise Refusal(400, f"Project ID {project} is not a valid project.")

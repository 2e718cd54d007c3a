"""What an operator may choose: policies, limits, the size of pages and the storage behind Cinder."""

from ..store import Doc
from ..web import Refusal, Reply
from .rewriting import Dialect, Forward, Request, forbidding, objects

PAGE = 2
GRAIN_GB = 8  # PowerFlex's
# The lists that a service's largest page bounds.
PAGED = {
    "compute": "servers(/detail)?|flavors(/detail)?|os-keypairs|os-server-groups",
    "block-storage": "(volumes|snapshots|backups)(/detail)?|types|qos-specs",
    "image": "images",
    "network": "networks|subnets|subnetpools|ports|routers|floatingips|trunks|security-group(-rule)?s|qos/policies",
    "load-balancer": "lbaas/(loadbalancers|listeners|pools|healthmonitors|pools/[^/]+/members)",
    "dns": "zones(/[^/]+/recordsets)?",
    "key-manager": "secrets|containers|orders",
}
# Nova shows 0 for a limit that is not registered in Keystone, and by default enforces that only for servers.
UNREGISTERED = [
    "cores",
    "ram",
    "key_pairs",
    "metadata_items",
    "server_groups",
    "server_group_members",
    "injected_files",
    "injected_file_content_bytes",
    "injected_file_path_bytes",
    "maxTotalCores",
    "maxTotalRAMSize",
    "maxTotalKeypairs",
    "maxServerMeta",
    "maxImageMeta",
    "maxServerGroups",
    "maxServerGroupMembers",
    "maxPersonality",
    "maxPersonalitySize",
]


def _small_pages(request: Request, forward: Forward) -> Reply:
    if request.at(request.service, PAGED.get(request.service, "(?!)"), "GET"):
        request.query["limit"] = ["1" if request.query.get("limit") == ["1"] else str(PAGE)]
    return forward(request)


def _round_up(doc: Doc, key: str) -> None:
    if str(doc.get(key)).isdecimal():
        doc[key] = -(-int(doc[key]) // GRAIN_GB) * GRAIN_GB


def _rounded_sizes(request: Request, forward: Forward) -> Reply:
    if request.at("block-storage", "volumes(/[^/]+/action)?", "POST"):
        for volume in objects(request.body, "volume"):
            # Cinder's API compares the size with that of such a source, before the storage rounds it.
            if not (volume.get("source_volid") or volume.get("snapshot_id")):
                _round_up(volume, "size")
        for extension in objects(request.body, "os-extend"):
            _round_up(extension, "new_size")
    for server in objects(request.body, "server") if request.at("compute", "servers", "POST") else ():
        for device in objects(server, "block_device_mapping_v2"):
            if device.get("destination_type") == "volume":
                _round_up(device, "volume_size")
    return forward(request)


def _volume_flavors(request: Request, forward: Forward) -> Reply:
    if request.service != "compute":
        return forward(request)
    for server in objects(request.body, "server") if request.at("compute", "servers", "POST") else ():
        devices = objects(server, "block_device_mapping_v2")
        if not any(
            str(one.get("boot_index")) == "0" and one.get("destination_type") == "volume" for one in devices
        ):
            raise Refusal(403, "Only volume-backed servers are allowed for flavors with zero disk.")
    reply = forward(request)
    for holder in (reply.body, *objects(reply.body, "server", "servers")):
        for flavor in objects(holder, "flavor", "flavors"):
            if "disk" in flavor:
                flavor["disk"] = 0
    return reply


def _unified_limits(request: Request, forward: Forward) -> Reply:
    if not request.at("compute", "os-quota-sets/.*|limits"):
        return forward(request)
    for wanted in objects(request.body, "quota_set"):
        wanted.clear()  # Nova accepts a change, and makes none
    reply = forward(request)
    absolute = (doc for limits in objects(reply.body, "limits") for doc in objects(limits, "absolute"))
    for doc in (*absolute, *objects(reply.body, "quota_set")):
        for key in doc.keys() & UNREGISTERED:
            doc[key] = {**doc[key], "limit": 0} if isinstance(doc[key], dict) else 0
    return reply


def _is_for_a_console(request: Request) -> bool:
    actions = request.body if request.at("compute", "servers/[^/]+/action") else None
    return request.at("compute", "servers/[^/]+/remote-consoles") or any(
        "Console" in key for key in actions or ()
    )


def _is_for_quotas(request: Request) -> bool:
    return request.service != "object-store" and request.at(
        request.service, "(lbaas/)?(quotas|os-quota-sets|quota-sets|limits)(/.*)?"
    )


SMALL_PAGES = Dialect(f"Lists come {PAGE} objects at a time", [_small_pages])
ROUNDED_SIZES = Dialect(f"Cinder rounds sizes up to a multiple of {GRAIN_GB} GB", [_rounded_sizes])
VOLUME_FLAVORS = Dialect(
    "No flavor has a disk, so servers boot from volumes", [_volume_flavors], is_policy=True
)
UNIFIED_LIMITS = Dialect(
    "Nova shows 0 for every limit but that of servers, and ignores changes", [_unified_limits]
)
STRICT_POLICY = Dialect(
    "Consoles, quotas and limits are forbidden",
    [forbidding({"consoles": _is_for_a_console, "quotas": _is_for_quotas})],
    is_policy=True,
)

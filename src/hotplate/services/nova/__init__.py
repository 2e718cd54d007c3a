"""Nova: servers, flavors, key pairs and compute hosts."""

from hotplate.cloud import Cloud, Service
from hotplate.cloud.lookup import kind, listed_kind, zones_kind
from hotplate.cloud.quotas import Quotas, shown_at
from hotplate.cloud.rest import Rest
from hotplate.model.errors import InputError
from hotplate.model.fields import Kind
from hotplate.model.values import Json

NOVA = Service("Nova", "compute", "/v2.1", microversion="compute 2.61", probe="flavors", oldest="2.53")

FLAVORS = Rest(NOVA, "flavors", list_path="flavors/detail")
KEY_PAIRS = Rest(NOVA, "os-keypairs", item="keypair")
SERVER_GROUPS = Rest(NOVA, "os-server-groups", item="server_group", by_offset=True)
SERVICES = Rest(NOVA, "os-services", item="service")


async def _key_pairs(cloud: Cloud, text: str | None) -> list[Json]:
    return [dict.fromkeys(("id", "name"), item["keypair"]["name"]) for item in await KEY_PAIRS.list(cloud)]


async def _hosts(cloud: Cloud, text: str | None) -> list[Json]:
    services = await SERVICES.list(cloud, {"binary": "nova-compute"})
    return [{"id": service["host"], "name": service["host"]} for service in services]


async def _resolve_zone(cloud: Cloud, text: str) -> str:
    if ":" in text:  # ZONE:HOST
        return text
    try:
        return await zones_kind(NOVA).resolve(cloud, text)
    except InputError:
        if cloud.is_admin:  # an aggregate of the same stack may be about to make it
            return text
        raise


FLAVOR = listed_kind("flavor", FLAVORS)
SERVER = listed_kind("server", Rest(NOVA, "servers"))
SERVER_GROUP = listed_kind("server group", SERVER_GROUPS)
KEY_PAIR = kind("key pair", _key_pairs)
HOST = kind("compute host", _hosts)
COMPUTE_ZONE = Kind("availability zone", _resolve_zone)

CONSTRAINTS = {"nova.flavor": FLAVOR, "nova.host": HOST, "nova.keypair": KEY_PAIR, "nova.server": SERVER}


QUOTAS = Quotas(
    shown_at(NOVA, "os-quota-sets/{}/detail", "quota_set"),
    {"ram": "ram (MB)"},
    doubt_of_zero="unified limits show that for a limit that nobody has set",
)

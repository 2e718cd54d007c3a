"""The stand-in for Nova."""

from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.web import named_fault

QUOTAS = {
    "cores": 80_000,
    "instances": 20_000,
    "key_pairs": 20_000,
    "metadata_items": 128,
    "ram": 81_920_000,
    "server_group_members": 20_000,
    "server_groups": 20_000,
    "injected_files": 5,
    "injected_file_content_bytes": 10240,
    "injected_file_path_bytes": 255,
}
NOVA = Api(
    "compute",
    "nova",
    "/compute/v2.1",
    r"/compute/v2\.1",
    named_fault,
    announce("/compute/v2.1", "v2.1", version="2.104", min_version="2.1"),
    microversions=("compute", 2, 1, 104),
    quotas=QUOTAS,
    settings=("console",),
    original=True,
)

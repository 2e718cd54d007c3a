"""The stand-in for Manila, as it is at microversion 2.50."""

from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.web import named_fault

MANILA = Api(
    "shared-file-system",
    "manila",
    "/share/v2",
    r"/share/v2(/[0-9a-f]{32})?",
    named_fault,
    announce("/share/v2", "v2.0", version="2.50", min_version="2.0"),
    microversions=("shared-file-system", 2, 0, 50),
    quotas={"shares": 50, "share_gigabytes": 1000, "share_networks": 10},
)

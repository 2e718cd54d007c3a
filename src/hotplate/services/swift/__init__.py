"""Swift: object storage."""

from hotplate.cloud import Service

SWIFT = Service(
    "Swift",
    "object-store",
    own_headers=("x-trans-id", "x-timestamp", "x-account-", "x-container-", "x-object-"),
    probe="",
)
MARKER_HEADER = "x-container-meta-hotplate-marker"

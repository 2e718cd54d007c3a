from collections.abc import Sequence
from dataclasses import dataclass

ALLOWING_TAG = "allow-data-loss"


@dataclass(frozen=True)
class Options:
    """As `hotplate serve --help` explains them."""

    cloud: str | None
    state: str | None
    listen: str
    tls_cert: str | None
    tls_key: str | None
    proxy_url: str | None
    all_projects: bool | None
    write_roles: Sequence[str]
    allow_urls: Sequence[str]
    allow_data_loss: bool
    hidden_tags: Sequence[str]
    workers: int
    max_body: int  # MiB
    max_stacks: int
    max_rate: int

"""What a service's folder declares about its quotas."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import field

from hotplate.model.classes import dataclass
from hotplate.model.values import Json
from .client import Cloud
from .service import Service, as_segment


@dataclass(frozen=True)
class Allowance:
    limit: int
    used: int

    @property
    def free(self) -> int:
        return max(0, self.limit - self.used)


@dataclass(frozen=True)
class Quotas:
    """`read` gives a map for each of the project's quotas, with `limit`, `used` or `in_use`, and `reserved`."""

    read: Callable[[Cloud], Awaitable[Json]]
    labels: Mapping[str, str] = field(default_factory=dict)  # where a quota's own name would not do
    doubt_of_zero: str = ""  # why a limit of 0 may mean no limit, if it may

    async def allowances(self, cloud: Cloud) -> dict[str, Allowance]:
        """Those that have a limit."""
        return {
            name: Allowance(
                int(entry["limit"]),
                int(entry["used" if "used" in entry else "in_use"]) + int(entry.get("reserved", 0)),
            )
            for name, entry in (await self.read(cloud)).items()
            if isinstance(entry, dict) and int(entry["limit"]) >= 0
        }


def shown_at(service: Service, path: str, key: str, **query: str) -> Callable[[Cloud], Awaitable[Json]]:
    """A `read` that takes one request. In the path, `{}` stands for the project."""

    async def read(cloud: Cloud) -> Json:
        reply = await service.on(cloud).get(path.format(as_segment(cloud.project_id, service)), query=query)
        return dict(reply[key])

    return read

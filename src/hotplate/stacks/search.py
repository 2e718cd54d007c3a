"""Searching the cloud for the objects that carry a stack's marker."""

from collections.abc import Collection
from contextlib import nullcontext

from hotplate import services
from hotplate.cloud import Cloud, Forbidden, Intercepted, NotFound, Service, briefly
from hotplate.hot import type_index
from hotplate.model.abilities import Recoverable
from hotplate.model.errors import OperationError
from hotplate.model.live import Marked
from hotplate.model.resource import AnyResource
from hotplate.model.tasks import gather

Types = Collection[type[AnyResource]]


def service_of(kind: type[AnyResource]) -> Service | None:
    """The one that keeps a type's objects: that of its collection, or else that of its folder."""
    folder = kind.__module__.removeprefix(f"{services.__name__}.").partition(".")[0]
    service: Service | None = (
        kind.api.service if hasattr(kind, "api") else services.declared(folder, folder.upper())
    )
    return service


class Search:
    """`among` some types, or all. If the `used` types are given, a service that none of them has may fail."""

    def __init__(self, among: Types | None = None, used: Types | None = None) -> None:
        self._among = among
        self._needed = None if used is None else {service_of(kind) for kind in used}
        self.gaps: list[str] = []  # a notice for each service that could not be searched

    async def run(self, cloud: Cloud, stack_hash: str) -> list[tuple[type[AnyResource], Marked]]:
        failures: list[tuple[Service, OperationError]] = []

        async def scan(kind: type[AnyResource]) -> list[tuple[type[AnyResource], Marked]]:
            assert issubclass(kind, Recoverable)
            service = service_of(kind)
            is_optional = self._needed is not None and service is not None and service not in self._needed
            try:
                with briefly() if is_optional else nullcontext():
                    return [(kind, marked) for marked in await kind.scan(cloud, stack_hash)]
            except OperationError as error:
                # Who cannot list them has not made any.
                if not (is_optional or isinstance(error, Forbidden | NotFound | Intercepted)):
                    raise
                if service:
                    failures.append((service, error))
                return []

        # A name such as Glance::Image is of a type that is found by name, and is in no stack.
        kinds = [
            kind
            for kind in (type_index.all_types().values() if self._among is None else self._among)
            if kind.type_name.count("::") > 1 and kind.is_markable
        ]
        found = await gather(*map(scan, kinds))
        reasons: dict[str, str] = {}
        for service, error in sorted(failures, key=lambda failure: (failure[0].name, str(failure[1]))):
            # A service that works may well lack an extension, or keep a kind for its administrators.
            if not (isinstance(error, Forbidden | NotFound) and service.on(cloud).has_answered):
                reasons.setdefault(service.name, error.problems[0].message)
        self.gaps = [
            f"{name} could not be searched for objects of a stack of this name, such as a colleague's: {why}"
            for name, why in reasons.items()
        ]
        return [entry for entries in found for entry in entries]

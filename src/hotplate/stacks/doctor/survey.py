"""What a cloud serves. The questions all follow from the declarations of the services and the types."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping

from hotplate import services
from hotplate.cloud import Cloud, Intercepted, Service
from hotplate.cloud.features import offered
from hotplate.cloud.quotas import Quotas
from hotplate.cloud.versions import version_key
from hotplate.hot import type_index
from hotplate.model import features
from hotplate.model.errors import HotplateError
from hotplate.model.fields import Feature, Shape
from hotplate.model.resource import AnyResource
from hotplate.model.tasks import gather, let_others_run
from ..search import service_of
from .report import Lack, QuotaCheck, ServiceCheck

TURNS_TO_SEND = 10  # of the event loop, until a check's first requests are on their way
FOR_ADMINS = "by default only an administrator may make these"


def _service_in(folder: str) -> Service | None:
    service: Service | None = services.declared(folder, folder.upper())
    return service


class Survey:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._checks: dict[Service, asyncio.Future[ServiceCheck]] = {}
        self.notices: list[str] = []

    async def services(self) -> list[ServiceCheck]:
        known = filter(None, {service_of(kind) for kind in await self._types()})
        return await gather(*map(self.service, sorted(known, key=lambda service: service.name)))

    async def _types(self) -> list[type[AnyResource]]:
        """Loading them takes as long as the services do to answer, so those are asked first."""
        for service in filter(None, map(_service_in, services.names())):
            self._start(service)
        await let_others_run(TURNS_TO_SEND)
        return [kind for name, kind in type_index.all_types().items() if name.count("::") > 1]

    def _start(self, service: Service) -> "asyncio.Future[ServiceCheck]":
        if service not in self._checks:
            self._checks[service] = asyncio.ensure_future(self._check(service))
        return self._checks[service]

    async def service(self, service: Service) -> ServiceCheck:
        return await self._start(service)

    async def _check(self, service: Service) -> ServiceCheck:
        endpoint, named = service.on(self._cloud), (service.name, service.catalog_type)
        if not endpoint.available:
            return ServiceCheck(*named, "absent", reason=service.is_missing)
        versions: list[str] = []

        async def read_versions() -> None:
            if service.microversion:
                await endpoint.versions.read()
                versions.extend(endpoint.versions.span or ())
            elif service.version_path:
                versions.extend(sorted(await endpoint.revisions(), key=version_key)[-1:])

        try:
            reason, _ = await gather(offered(service).lack(self._cloud), read_versions())
            status = "closed" if reason else "ok"
        except HotplateError as error:
            is_closed = isinstance(error, Intercepted) and error.status == 404
            status, reason = "closed" if is_closed else "failing", error.problems[0].message
        return ServiceCheck(*named, status, endpoint.root, endpoint.proxy, tuple(versions), reason)

    async def quotas(self) -> list[QuotaCheck]:
        async def read(folder: str) -> list[QuotaCheck]:
            quotas: Quotas | None = services.declared(folder, "QUOTAS")
            service = _service_in(folder)
            if not (quotas and service and (await self.service(service)).status == "ok"):
                return []
            try:
                allowances = await quotas.allowances(self._cloud)
            except (HotplateError, LookupError, TypeError, ValueError, AttributeError):
                self.notices.append(f"the cloud does not show {service.name}'s quotas")
                return []
            if quotas.doubt_of_zero and not all(allowance.limit for allowance in allowances.values()):
                self.notices.append(f"{service.name}'s limits of 0 may be none, since {quotas.doubt_of_zero}")
            return [
                QuotaCheck(service.name, quotas.labels.get(name, name), allowance.used, allowance.limit)
                for name, allowance in sorted(allowances.items())
            ]

        return [entry for entries in await gather(*map(read, sorted(services.names()))) for entry in entries]

    async def lacks(self) -> list[Lack]:
        kinds = await self._types()
        found: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for kind, (reason, by_property) in zip(kinds, await gather(*map(self._of_type, kinds)), strict=True):
            if reason:
                found[reason][0].append(kind.type_name)
            for name, why in by_property.items():
                found[why][1].append(f"{kind.type_name}.{name}")
        return [Lack(why, tuple(types), tuple(more)) for why, (types, more) in sorted(found.items())]

    async def _of_type(self, kind: type[AnyResource]) -> tuple[str | None, dict[str, str]]:
        """Why the type cannot be served, or else why each property that cannot be cannot."""
        if (service := service_of(kind)) and (reason := (await self.service(service)).reason):
            return reason, {}
        for feature in features.of_type(kind):
            if reason := await self._lack(feature):
                return reason, {}
        if getattr(kind, "is_for_admins", False) and not self._cloud.is_admin:
            return FOR_ADMINS, {}
        return None, {name: why for name, feature in _of_fields(kind) if (why := await self._lack(feature))}

    async def _lack(self, feature: Feature) -> str | None:
        try:
            return await self._cloud.once((feature, "checked"), lambda: feature.lack(self._cloud))
        except HotplateError as error:
            return error.problems[0].message


def _of_fields(shape: type[Shape]) -> Iterator[tuple[str, Feature]]:
    for name, field in shape.fields.items():
        yield from ((name, feature) for feature in (field.refers.requires if field.refers else ()))
        if isinstance(field.requires, Mapping):
            yield from ((f"{name}={value}", feature) for value, feature in field.requires.items())
        elif field.requires:
            yield name, field.requires
        if inner := field.spec.shape or (field.spec.item and field.spec.item.shape):
            yield from ((f"{name}.{rest}", feature) for rest, feature in _of_fields(inner))

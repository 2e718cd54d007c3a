"""The features that any cloud may lack: a service, and a revision of an API that has no microversions."""

from functools import cache

from hotplate.model.errors import OperationError, Problem
from hotplate.model.fields import Feature
from .client import Cloud
from .errors import ApiError, Intercepted
from .service import Service
from .versions import version_key


@cache
def offered(service: Service) -> Feature:
    """It is in the catalog, and serves this user. Costs a request only if it has answered none in this run."""
    title = f"this cloud's {service.catalog_type} service ({service.name})"

    async def probe(cloud: Cloud) -> str | None:
        assert service.probe is not None
        try:
            await service.on(cloud).request("GET", service.probe, query={"limit": 1})
        except ApiError as error:
            if error.status in (403, 404):
                return f"{title} is in the catalog, but answers {error.status}: {error.detail}"
            raise OperationError(f"{title} does not work at present: {error}") from None
        except Intercepted as error:
            error.problems = [Problem(f"{title} cannot be reached: {error}")]
            raise
        return None

    async def lack(cloud: Cloud) -> str | None:
        endpoint = service.on(cloud)
        if not await endpoint.is_offered():
            return service.is_missing
        if service.probe is None or endpoint.has_answered:
            return None
        return await cloud.once((service, "answers"), lambda: probe(cloud))

    return Feature(service.name, lack)


async def _newest(cloud: Cloud, service: Service) -> str | None:
    async def ask() -> str | None:
        try:
            return max(await service.on(cloud).revisions(), key=version_key, default=None)
        except (OperationError, ValueError):
            return None

    return await cloud.once((service, "revision"), ask)


async def surely_has(cloud: Cloud, service: Service, version: str) -> bool:
    """For a request that an older revision would misread. A hidden list is a no."""
    found = await _newest(cloud, service)
    return bool(found and version_key(found) >= version_key(version))


@cache
def revision(service: Service, version: str) -> Feature:
    """For an API that lists its revisions at its root, as Octavia's does. A hidden list refuses nothing."""

    async def lack(cloud: Cloud) -> str | None:
        if why := await offered(service).lack(cloud):
            return why
        found = await _newest(cloud, service)
        if found and version_key(found) < version_key(version):
            return f"this cloud's {service.name} lacks version {version} of its API, and has only {found}"
        return None

    return Feature(f"{service.name}'s API {version}", lack)

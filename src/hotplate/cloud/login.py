"""From `clouds.yaml` and `OS_*` to a token and a catalog."""

import hashlib
import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hotplate.files.folders import cache_folder, write_private
from hotplate.model.errors import InputError, OperationError
from .settings import config_files, configure

if TYPE_CHECKING:
    import requests

CACHE_FORMAT = 2
OVERRIDE = "_endpoint_override"
DEFAULT_TIMEOUT = 120.0
# A token with less life than this is not worth starting a run with.
MARGIN_SECONDS = 300


@dataclass
class Grant:
    """What a login gives, and the settings for using it."""

    token: str = field(repr=False)
    expires: float
    project_id: str
    domain_id: str
    user_id: str
    region: str
    endpoints: dict[str, str]
    roles: list[str]
    user_name: str = ""
    verify: bool | str = True
    cert: str | list[str] | None = None
    timeout: float = DEFAULT_TIMEOUT

    def check_files(self) -> None:
        _check_files(self.verify, self.cert)


def _check_files(verify: Any, cert: Any) -> None:
    paths = cert if isinstance(cert, list | tuple) else [cert]
    for setting, path in (("cacert", verify), *zip(("cert", "key"), paths, strict=False)):
        if isinstance(path, str) and path and not os.access(path, os.R_OK):
            hint = f"correct {setting} in clouds.yaml, or OS_{setting.upper()}"
            raise InputError(f"the {setting} file '{path}' does not exist, or cannot be read", hint=hint)


class Login:
    """Logs in as the `openstack` command would. `settings` stands in for a clouds.yaml entry.

    A cloud that a file names is not `overridable`: the shell's variables were not meant for it.
    """

    def __init__(
        self, name: str | None, settings: dict[str, Any] | None = None, *, overridable: bool = True
    ) -> None:
        self._overridable = overridable or name in (None, os.environ.get("OS_CLOUD"))
        self.name = name or (None if settings else os.environ.get("OS_CLOUD")) or None
        self._settings = settings
        self._region: Any = None
        self.region_name: str | None = None  # outranks the one of the settings

    def grant(self, http: "requests.Session", *, fresh: bool = False) -> Grant:
        """Loading the OpenStack libraries takes half a second, so the last grant is kept on disk."""
        if os.environ.get("HOTPLATE_NO_CACHE"):
            return self._log_in(http)
        path, fingerprint = self._cache_entry()
        if not fresh:
            with suppress(OSError, ValueError, TypeError, KeyError):
                cached = json.loads(path.read_text(encoding="utf-8"))
                if cached["fingerprint"] == fingerprint:
                    grant = Grant(**cached["grant"])
                    if grant.expires > time.time() + MARGIN_SECONDS:
                        return grant
        with suppress(OSError):
            path.unlink()
        grant = self._log_in(http)
        with suppress(OSError):
            write_private(path, json.dumps({"fingerprint": fingerprint, "grant": vars(grant)}))
        return grant

    def _cache_entry(self) -> tuple[Path, str]:
        variables = sorted(item for item in os.environ.items() if item[0].startswith("OS_"))
        given = CACHE_FORMAT, self.name, self._settings, self._overridable, variables
        sources = hashlib.sha256(repr(given).encode())
        for file in () if self._settings else config_files():
            with suppress(OSError):
                sources.update(file.read_bytes())
        which = [
            self.name,
            self.region_name,
            *(os.environ.get(name) for name in ("OS_AUTH_URL", "OS_CLIENT_CONFIG_FILE")),
        ]
        entry = hashlib.sha256(repr(which).encode()).hexdigest()[:24]
        return cache_folder() / "tokens" / entry, sources.hexdigest()

    def _log_in(self, http: "requests.Session") -> Grant:
        from keystoneauth1 import exceptions, session

        self._region = self._region or configure(
            self.name, self._settings, self._overridable, self.region_name
        )
        region = self._region
        verify, cert = region.get_requests_verify_args()
        _check_files(verify, cert)
        timeout = float(region.config.get("api_timeout") or DEFAULT_TIMEOUT)
        auth = region.get_auth()
        if not hasattr(auth, "get_access"):
            raise InputError(f"cloud '{self.name}' does not log in through Keystone, so it has no project")
        if getattr(auth, "_password", "") is None:
            hint = "give it in clouds.yaml or secure.yaml, or in OS_PASSWORD"
            raise InputError(f"the settings of cloud '{self.name or 'OS_*'}' have no password", hint=hint)
        auth.invalidate()
        keystone = session.Session(session=http, verify=verify, cert=cert, timeout=timeout)
        try:
            access = auth.get_access(keystone)
        except exceptions.Unauthorized:
            raise OperationError(
                f"Keystone refused the credentials of cloud '{self.name or region.name}'",
                hint="check the user, password, domain and project, as `openstack token issue` would use them",
            ) from None
        except exceptions.ClientException as error:
            raise OperationError(f"cannot log in to cloud '{self.name or region.name}': {error}") from None
        if not access.project_id:
            raise InputError("the credentials name no project", hint="set project_name or OS_PROJECT_NAME")
        endpoints, regions = _endpoints(region, access)
        if not endpoints and (wanted := region.get_region_name()):
            offered = {
                entry.get("region")
                for service in access.service_catalog.catalog
                for entry in service["endpoints"]
            }
            hint = f"it has: {', '.join(sorted(filter(None, offered)))}"
            raise InputError(
                f"cloud '{self.name or 'OS_*'}' has no service in the region '{wanted}'", hint=hint
            )
        return Grant(
            token=access.auth_token,
            expires=access.expires.timestamp(),
            project_id=access.project_id,
            domain_id=access.project_domain_id or "default",
            user_id=access.user_id,
            user_name=access.username or "",
            # From the catalog, so that colleagues who do and do not name the only region agree.
            region=regions.get("compute") or region.get_region_name() or "",
            endpoints=endpoints,
            roles=list(access.role_names),
            verify=verify,
            cert=list(cert) if isinstance(cert, tuple) else cert,
            timeout=timeout,
        )


def _endpoints(region: Any, access: Any) -> tuple[dict[str, str], dict[str, str]]:
    """Each service of the catalog or with an endpoint of its own in the settings, by its official type."""
    from keystoneauth1 import exceptions
    from os_service_types import ServiceTypes

    named = [entry["type"] for entry in access.service_catalog.catalog]
    named += [key.removesuffix(OVERRIDE).replace("_", "-") for key in region.config if key.endswith(OVERRIDE)]
    types, urls, regions = ServiceTypes(), {}, {}
    for service in sorted({str(types.get_service_type(name, permissive=True)) for name in named}):
        with suppress(exceptions.EndpointNotFound):
            entry = access.service_catalog.endpoint_data_for(
                service_type=service,
                interface=region.get_interface(service) or "public",
                region_name=region.get_region_name(service) or None,
            )
            urls[service], regions[service] = entry.catalog_url, entry.region_name
        if override := region.get_endpoint(service):
            urls[service] = override.replace("%(project_id)s", access.project_id)
    return urls, regions

"""From `clouds.yaml` and `OS_*` to a token and a catalog."""

import copy
import hashlib
import json
import logging
import os
import time
from contextlib import suppress
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hotplate.files.folders import cache_folder, write_private
from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, OperationError
from .errors import PROXY_TIMEOUTS, api_error, is_services_own
from .failures import PROXY_LOGIN_HINT, causes, diagnose, is_rate_limit, retry_after
from .settings import config_files, configure

if TYPE_CHECKING:
    import requests

CACHE_FORMAT = 3
OVERRIDE = "_endpoint_override"
CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
DEFAULT_TIMEOUT = 120.0
# A token with less life than this is not worth starting a run with.
MARGIN_SECONDS = 300

# With no handler, Python prints its warnings, which only guess at what our own error says.
logging.getLogger("keystoneauth").addHandler(logging.NullHandler())


class KeystoneDown(OperationError):
    """A login failed for a reason that may pass."""

    pause: float | None = None  # as Keystone asked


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
    project_name: str = ""
    interface: str = "public"
    versions: dict[str, list[str]] = field(default_factory=dict)  # the microversions that were learnt so far
    is_cached: bool = False

    def check_files(self) -> None:
        _check_files(self.verify, self.cert, self.is_tls)

    @property
    def authorities(self) -> str:
        """What certificates are checked against, in words."""
        if self.verify is True:
            return next(filter(None, map(os.environ.get, CA_VARIABLES)), "the usual ones")
        return self.verify or "none"

    @property
    def is_tls(self) -> bool:
        return any(url.startswith("https:") for url in self.endpoints.values())


def _check_files(verify: Any, cert: Any, is_tls: bool = False) -> None:
    paths = cert if isinstance(cert, list | tuple) else [cert]
    for setting, path in (("cacert", verify), *zip(("cert", "key"), paths, strict=False)):
        if isinstance(path, str) and path and not os.access(path, os.R_OK):
            hint = f"correct {setting} in clouds.yaml, or OS_{setting.upper()}"
            raise InputError(f"the {setting} file '{path}' does not exist, or cannot be read", hint=hint)
    variable = next(filter(os.environ.get, CA_VARIABLES), None)
    if is_tls and verify is True and variable and not os.access(os.environ[variable], os.R_OK):
        raise InputError(f"the file '{os.environ[variable]}' in {variable} does not exist, or cannot be read")


class Login:
    """Logs in as the `openstack` command would. `settings` stands in for a clouds.yaml entry.

    A cloud that a file names is not `overridable`: the shell's variables were not meant for it.
    One that `is_foreign` to the run's own cloud never is, not even if OS_CLOUD names it.
    """

    def __init__(
        self,
        name: str | None,
        settings: dict[str, Any] | None = None,
        *,
        overridable: bool = True,
        is_foreign: bool = False,
    ) -> None:
        self._overridable = not is_foreign and (overridable or name in (None, os.environ.get("OS_CLOUD")))
        self.name = name or (None if settings else os.environ.get("OS_CLOUD")) or None
        self._settings = settings
        self._region: Any = None
        self._kept_at: tuple[Path, str] | None = None
        self.region_name: str | None = None  # outranks the one of the settings

    def served(self) -> set[str]:
        """The services that have granted it a request, for a run to add to."""
        return set()

    def at_hand(self) -> Grant | None:
        """One that takes no request and no file, and so no thread."""
        return None

    def grant(self, http: "requests.Session", *, fresh: bool = False) -> Grant:
        """Loading the OpenStack libraries takes half a second, so the last grant is kept on disk."""
        if os.environ.get("HOTPLATE_NO_CACHE"):
            return self._log_in(http)
        path, fingerprint = self._kept_at = self._cache_entry()
        if not fresh:
            with suppress(OSError, ValueError, TypeError, KeyError):
                cached = json.loads(path.read_text(encoding="utf-8"))
                if cached["fingerprint"] == fingerprint:
                    grant = Grant(**{**cached["grant"], "is_cached": True})
                    if grant.expires > time.time() + MARGIN_SECONDS:
                        return grant
        with suppress(OSError):
            path.unlink()
        self.keep(grant := self._log_in(http))
        return grant

    def keep(self, grant: Grant) -> None:
        if self._kept_at:
            path, fingerprint = self._kept_at
            with suppress(OSError):
                write_private(path, json.dumps({"fingerprint": fingerprint, "grant": vars(grant)}))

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

    @property
    def auth_url(self) -> str:
        return str(self._configured().get_auth().auth_url)

    def in_region(self, name: str | None) -> "Login":
        other = copy.copy(self)
        if name:
            other.region_name, other._region = name, None
        return other

    def _configured(self) -> Any:
        self._region = self._region or configure(
            self.name, self._settings, self._overridable, self.region_name
        )
        return self._region

    def _log_in(self, http: "requests.Session") -> Grant:
        from keystoneauth1 import exceptions, session

        region = self._configured()
        verify, cert = region.get_requests_verify_args()
        _check_files(verify, cert)
        timeout = _timeout(region)
        auth = region.get_auth()
        if not hasattr(auth, "get_access"):
            raise InputError(f"cloud '{self.name}' does not log in through Keystone, so it has no project")
        if getattr(auth, "_password", "") is None:
            hint = "give it in clouds.yaml or secure.yaml" + ", or in OS_PASSWORD" * self._overridable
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
        except (exceptions.ClientException, OSError) as error:
            raise _failure(error, self.name or region.name, auth.auth_url, timeout) from None
        return self.grant_from(access)

    def grant_from(self, access: Any) -> Grant:
        """For a token as keystoneauth has read it, whether or not it is this login's own."""
        region = self._configured()
        verify, cert = region.get_requests_verify_args()
        if not access.project_id:
            raise InputError("the credentials name no project", hint="set project_name or OS_PROJECT_NAME")
        endpoints, regions = _endpoints(region, access)
        interface = region.get_interface() or "public"
        if not endpoints and not any(access.service_catalog.get_endpoints_data(interface=interface).values()):
            raise InputError(
                f"cloud '{self.name or 'OS_*'}' has no endpoint with the interface '{interface}'",
                hint="correct interface in clouds.yaml, or OS_INTERFACE",
            )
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
            timeout=_timeout(region),
            project_name=access.project_name or "",
            interface=interface if isinstance(interface, str) else ", ".join(interface),
        )


def _timeout(region: Any) -> float:
    return float(region.config.get("api_timeout") or DEFAULT_TIMEOUT)


def _failure(error: Exception, cloud: str, url: str, timeout: float) -> OperationError:
    import requests

    start, label = f"cannot log in to cloud '{cloud}'", "the login"
    for cause in causes(error):
        if isinstance(reply := getattr(cause, "response", None), requests.Response):
            status, headers = reply.status_code, reply.headers
            if status == 407:
                return OperationError(f"{start}: the proxy answered 407", hint=PROXY_LOGIN_HINT)
            may_pass = (status >= 500 and status != 501) or status in PROXY_TIMEOUTS
            is_foreign = status == 200 and not is_services_own((), status, headers, reply.content)
            message = f"{start}: {api_error('identity', label, status, reply.content)}"
            if not (may_pass or is_foreign or is_rate_limit(status, headers)):
                return OperationError(message, hint="check auth_url" if status == 404 else None)
            down = KeystoneDown(message)
            down.pause = retry_after(headers)
            return down
        if isinstance(cause, OSError):  # as those of `requests` are
            outcome = diagnose(cause, "identity", label, url, timeout)
            kind = OperationError if outcome.is_final else KeystoneDown
            return kind(f"{start}: {outcome.message}", hint=outcome.hint)
    return OperationError(f"{start}: {error}")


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
            urls[service] = override.replace("%(project_id)s", access.project_id).replace(
                "%(user_id)s", access.user_id
            )
    return urls, regions

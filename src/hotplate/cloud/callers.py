"""Acting for other people, with their own tokens. Keystone says who they are, and no right of ours is lent."""

import json
import threading
import time
import uuid
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from hotplate.model.errors import InputError, OperationError, Refused
from hotplate.model.values import Json
from .connections import Clouds
from .errors import api_error
from .login import MARGIN_SECONDS, Grant, KeystoneDown, Login

if TYPE_CHECKING:
    import requests

TRUSTED_SECONDS = 30  # so a token that is revoked may be taken for this long
TOKENS_KEPT = 2000
CREDENTIAL_NAME = "hotplate-serve-"


class NotAdmitted(Refused):
    """Keystone does not vouch for the token, or it is not for a project."""


class Gate:
    """Says whose a token is. `cloud` gives Keystone's address, the region and the certificates. Threads may share it."""

    def __init__(self, cloud: str | None = None) -> None:
        import requests

        self.cloud = cloud
        route = Clouds().route(cloud)
        self._login, self._http = route.login, requests.Session()
        adapter = route.transport or requests.adapters.HTTPAdapter(pool_maxsize=64)
        for scheme in ("http://", "https://"):
            self._http.mount(scheme, adapter)
        self._http.trust_env = route.transport is None
        self._settings = self._login.grant(self._http, fresh=True)
        self._keystone = self._login.auth_url.rstrip("/").removesuffix("/v3") + "/v3"
        self._known: dict[str, tuple[float, Json]] = {}
        self._redeemed: dict[str, str] = {}  # the latest token of each credential
        self._turns: dict[int, threading.Lock] = defaultdict(threading.Lock)
        self._in_region = lru_cache(16)(self._login.in_region)
        self.region = self._settings.region
        self.own = self.admit(self._settings.token)
        ids = (each.get("id") for each in self.own._token.get("catalog", ()) if each["type"] == "identity")
        # Tells this cloud from others, whichever address leads to it.
        self.identity = f"{self.region}/{next(ids, '')}"

    def knows(self, token: str) -> bool:
        """Whether `admit` would answer without asking Keystone."""
        return self._known.get(token, (0,))[0] > time.time()

    def admit(self, token: str) -> "Caller":
        """Raises NotAdmitted. A token is asked about with itself, which takes no service user."""
        if not self.knows(token):
            with self._turns[hash(token) % 64]:  # a crowd with one token asks once
                if not self.knows(token):
                    self._remember(token, self._validate(token))
        return Caller(self, token, self._known.get(token, (0, None))[1] or self._validate(token))

    def resume(self, token: str | None, credential: Json | None) -> "Caller":
        """For work that goes on later. `credential` is from `Caller.delegate`, and serves once the token fails."""
        key = json.dumps(credential)
        try:
            caller = self.admit(token or self._redeemed.get(key, ""))
        except NotAdmitted:
            if credential is None:
                raise
            caller = self._redeem(credential)
            self._redeemed[key] = caller.token
        caller._credential = credential
        return caller

    def relay(self, url: str, body: bytes) -> int:
        """PUT to a temporary URL for which `Caller.is_in_store` held. Gives the status."""
        return self._send("PUT", url, data=body).status_code

    def _validate(self, token: str) -> Json:
        if not (token.isascii() and token.isprintable() and token.strip()):
            raise NotAdmitted("the request has no valid token")
        reply = self._ask("GET", "auth/tokens", token, headers={"X-Subject-Token": token})
        if reply.status_code == 403:  # a trust's token, as Aodh's is, may not ask about itself
            if self._settings.expires < time.time() + MARGIN_SECONDS:
                self._settings = self._login.grant(self._http, fresh=True)
            reply = self._ask("GET", "auth/tokens", self._settings.token, headers={"X-Subject-Token": token})
        if reply.status_code == 403:
            raise NotAdmitted("to check a trust's token, the server's own login needs the role service")
        if reply.status_code != 200:
            raise NotAdmitted("Keystone does not accept the token: it may have expired, or been revoked")
        body: Json = reply.json()["token"]
        if "project" not in body:
            raise NotAdmitted("the token is not for a project")
        if body.get("application_credential", {}).get("access_rules"):
            raise NotAdmitted("a token with access rules cannot be used here")
        return body

    def _remember(self, token: str, body: Json) -> None:
        now = time.time()
        for each in list(self._known) if len(self._known) >= TOKENS_KEPT else ():
            if not self.knows(each) or len(self._known) >= TOKENS_KEPT:
                self._known.pop(each, None)
        self._known[token] = min(now + TRUSTED_SECONDS, _moment(body["expires_at"])), body

    def _redeem(self, credential: Json) -> "Caller":
        if "secret" not in credential:
            own = self.admit(self._login.grant(self._http, fresh=True).token)
            if not own._is_within(credential):
                raise NotAdmitted("the server's own login has changed since it took on this work")
            return own
        login = {"id": credential["id"], "secret": credential["secret"]}
        identity = {"methods": ["application_credential"], "application_credential": login}
        reply = self._ask("POST", "auth/tokens", None, json={"auth": {"identity": identity}})
        if reply.status_code != 201:
            raise NotAdmitted("Keystone refuses the application credential that was made for this stack")
        return Caller(self, reply.headers["X-Subject-Token"], reply.json()["token"])

    def _ask(self, method: str, path: str, token: str | None, **options: Any) -> "requests.Response":
        headers = {**options.pop("headers", {}), **({"X-Auth-Token": token} if token else {})}
        reply = self._send(method, f"{self._keystone}/{path}", headers=headers, **options)
        if reply.status_code >= 500 or reply.status_code == 429:
            raise KeystoneDown(api_error("identity", method, reply.status_code, reply.content).problems)
        return reply

    def _send(self, method: str, url: str, **options: Any) -> "requests.Response":
        settings = self._settings
        cert: Any = tuple(settings.cert) if isinstance(settings.cert, list) else settings.cert
        options |= {"verify": settings.verify, "cert": cert, "timeout": min(settings.timeout, 30)}
        try:
            return self._http.request(method, url, auth=lambda each: each, allow_redirects=False, **options)
        except OSError as error:
            raise KeystoneDown(f"{urlsplit(url).netloc} does not answer: {type(error).__name__}") from None


class Caller:
    """Someone whom a Gate has admitted. Give it as the `cloud` of a Stack, which then acts with their rights alone."""

    def __init__(self, gate: Gate, token: str, body: Json) -> None:
        self.gate, self.token, self._token = gate, token, body
        self._credential: Json | None = None
        self.project_id: str = body["project"]["id"]
        self.user_id: str = body["user"]["id"]
        self.user_name: str = body["user"].get("name", "")
        self.roles = frozenset(str(role["name"]).lower() for role in body.get("roles", ()))
        self._is_restricted = "OS-TRUST:trust" in body or bool(
            body.get("application_credential", {}).get("restricted")
        )

    @property
    def expires(self) -> float:
        return _moment(self._token["expires_at"])

    @property
    def rights(self) -> Json:
        """Equal for two callers who can do the same."""
        who = {"user": self.user_id, "project": self.project_id}
        return {**who, "roles": sorted(self.roles), "restricted": self._is_restricted}

    def is_in_store(self, url: object) -> bool:
        """Whether a URL is at the object store of their catalog."""
        store = urlsplit(self._grant(None).endpoints.get("object-store", ""))
        return bool(store.netloc) and str(url).startswith(f"{store.scheme}://{store.netloc}/")

    def delegate(self, purpose: str, seconds: float | None = None) -> Json:
        """A secret that lets `Gate.resume` act as them once the token has ended. Raises Refused if none can be had."""
        if self.gate.own._is_within(self.rights):
            self._credential = self.rights
            return self.rights
        wanted: Json = {"name": CREDENTIAL_NAME + uuid.uuid4().hex, "description": purpose}
        if seconds is not None:
            end = datetime.fromtimestamp(time.time() + seconds, timezone.utc)
            wanted["expires_at"] = end.strftime("%Y-%m-%dT%H:%M:%S")
        reply = self.gate._ask("POST", self._credentials, self.token, json={"application_credential": wanted})
        if reply.status_code != 201:
            raise Refused(
                f"Keystone will not make an application credential for it (it answered {reply.status_code})",
                hint="log in with a password, or with an unrestricted application credential",
            )
        made = reply.json()["application_credential"]
        self._credential = {"id": made["id"], "secret": made["secret"], "user": self.user_id}
        return self._credential

    def still_has(self, credential: Json) -> bool:
        """Whether one that `delegate` gave them would work."""
        if "id" not in credential:
            return self.gate.own._is_within(credential)
        return self.gate._ask("GET", f"{self._credentials}/{credential['id']}", self.token).ok

    def withdraw(self, credential: Json) -> bool:
        """Delete one of theirs, if their token may. Says whether it is gone."""
        with suppress(OperationError):
            if "id" in credential:
                reply = self.gate._ask("DELETE", f"{self._credentials}/{credential['id']}", self.token)
                return reply.status_code in (204, 404)
        return False

    @property
    def _credentials(self) -> str:
        return f"users/{self.user_id}/application_credentials"

    def _is_within(self, rights: Json) -> bool:
        """Whether this login can do nothing that one with these rights could not."""
        is_same = (self.user_id, self.project_id) == (rights["user"], rights["project"])
        return is_same and self.roles <= set(rights["roles"]) and self._is_restricted >= rights["restricted"]

    def login(self) -> Login:
        return _Lent(self)

    def _grant(self, region: str | None) -> Grant:
        grants = self._token.setdefault(_GRANTS, {})
        if region not in grants:
            services = self._token.get("catalog", ())
            offered = {each.get("region") for service in services for each in service["endpoints"]} - {None}
            if region and region not in offered:
                raise InputError(
                    f"the cloud has no region '{region}'", hint=f"it has: {', '.join(sorted(offered))}"
                )
            grants[region] = _read_catalog(
                self.gate._in_region(region), json.dumps({**self._token, **_SAME_FOR_ALL})
            )
        grant: Grant = grants[region]
        return replace(grant, token=self.token, expires=self.expires)

    def _renew(self) -> None:
        try:
            renewed = self.gate._redeem(self._credential) if self._credential else self.gate.admit(self.token)
        except NotAdmitted as error:
            raise OperationError(error.problems, hint="send the request again, with a new token") from None
        self.token, self._token = renewed.token, renewed._token


_GRANTS, _SERVED = "grants", "served"  # ours, beside what Keystone says of a token
_SAME_FOR_ALL: Json = {
    _GRANTS: None,
    _SERVED: None,
    "audit_ids": [],
    "issued_at": "2000-01-01T00:00:00Z",
    "expires_at": "2000-01-01T00:00:00Z",
}


@lru_cache(256)
def _read_catalog(login: Login, token: str) -> Grant:
    """It takes longer than most requests, and all the tokens of one user and project give the same."""
    from keystoneauth1 import access

    return login.grant_from(access.create(body={"token": json.loads(token)}, auth_token=""))


class _Lent(Login):
    def __init__(self, caller: Caller) -> None:
        super().__init__(caller.gate.cloud)
        self._caller = caller

    def served(self) -> set[str]:
        """Runs with one token share it, for as long as Keystone's answer is kept."""
        shared: set[str] = self._caller._token.setdefault(_SERVED, {}).setdefault(self.region_name, set())
        return shared

    def at_hand(self) -> Grant | None:
        caller = self._caller
        is_ending = caller._credential and caller.expires < time.time() + MARGIN_SECONDS
        return None if is_ending else caller._grant(self.region_name)

    def grant(self, http: "requests.Session", *, fresh: bool = False) -> Grant:
        caller = self._caller
        if fresh or not self.at_hand():
            caller._renew()
        return caller._grant(self.region_name)


def _moment(text: str) -> float:
    """Keystone's times are in UTC, with or without saying so."""
    return datetime.fromisoformat(text[:19]).replace(tzinfo=timezone.utc).timestamp()

"""Where a state does its work: a cloud, named or given as credentials, or a controller."""

import hashlib
import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hotplate.model.errors import InputError
from hotplate.model.values import Json, dig

SANDBOX = "sandbox"


@dataclass(frozen=True)
class CloudTarget:
    """With `settings`, the name is only a label. With neither, the OS_* variables decide."""

    name: str | None
    settings: Json | None = field(default=None, repr=False)
    is_in_file: bool = field(default=False, compare=False)  # a state names it, and not whoever runs the state

    @property
    def key(self) -> str:
        return f"cloud {self.name or ''}"

    @property
    def is_sandbox(self) -> bool:
        return (
            not self.settings and (self.name or os.environ.get("OS_CLOUD", "")).partition(":")[0] == SANDBOX
        )


@dataclass(frozen=True)
class ControllerTarget:
    host: str
    prefix: tuple[str, ...]
    runas: str | None

    @property
    def key(self) -> str:
        return f"controller {(self.host, self.prefix, self.runas)}"


Target = CloudTarget | ControllerTarget


@dataclass(frozen=True)
class Surroundings:
    """All that differs between our own runner and real Salt."""

    config: Callable[[str], Any]  # like Salt's `config.get`, giving None for what is not there
    # From a salt:// address to a path here. With `True`, the files beside it are needed too.
    fetch: Callable[[str, bool], str]
    cloud: str | None = None  # for states that name none
    controller: str | None = None
    command_prefix: str | None = None
    state: str | None = None
    dry_run: bool = False
    downloads: dict[str, bytes] | None = None  # Salt runs each state by itself, and keeps these between them

    def path(self, text: str, *, with_neighbours: bool = False) -> str:
        return self.fetch(text, with_neighbours) if text.startswith("salt://") else text

    def named_cloud(self, name: str | None) -> CloudTarget:
        """The pillar may hold the clouds.yaml that the keystone formula would write."""
        if not name or self.cloud == SANDBOX:
            return CloudTarget(self.cloud)
        files = self.config("keystone:client:os_client_config:cfgs")
        for entry in files.values() if isinstance(files, dict) else ():
            settings = dig(entry, ["content", "clouds", name])
            if settings and isinstance(settings, dict):
                return _with_settings(name, settings)
        return CloudTarget(name, is_in_file=name != self.cloud)

    def profile(self, name: str | None, endpoint_type: str | None = None) -> CloudTarget:
        """One that no pillar defines is the run's own cloud, or else an entry of clouds.yaml."""
        if self.cloud == SANDBOX:
            return CloudTarget(SANDBOX)
        if (get := self._profile_settings(name)) is None:
            return self.named_cloud(None if self.cloud else name)
        label = f"profile {name or 'default'}"
        settings = _credentials(label, get)
        if interface := str(endpoint_type or get("endpoint_type") or "").removesuffix("URL"):
            label, settings["interface"] = f"{label}, {interface}", interface
        return _with_settings(label, settings)

    def _profile_settings(self, name: str | None) -> Callable[[str], Any] | None:
        """As a minion's configuration has them, or the pillar that the keystone formula makes that from."""
        prefix = f"{name}:keystone." if name else "keystone."
        if self.config(f"{prefix}auth_url"):
            return lambda key: self.config(prefix + key)
        admin = self.config(f"keystone:client:server:{name}:admin")
        if not isinstance(admin, dict):
            return None
        address = f"{admin.get('protocol', 'http')}://{admin.get('host')}:{admin.get('port', 5000)}"
        return {"auth_url": admin.get("host") and address, "tenant": admin.get("project"), **admin}.get

    def on_controller(self, prefix: str | None, runas: str | None) -> ControllerTarget:
        from hotplate.hosts import LOCAL, check_target

        if self.cloud == SANDBOX:
            raise InputError("the sandbox has no nova-manage, and the real one is not run in its place")
        host = str(self.controller or self.config("hotplate:controller") or LOCAL)
        check_target(host)
        try:
            words = shlex.split(
                str(prefix or self.command_prefix or self.config("hotplate:command_prefix") or "")
            )
        except ValueError:
            raise InputError("the command prefix has a quote that is not closed") from None
        return ControllerTarget(host, tuple(words), runas)


def _with_settings(label: str, settings: Json) -> CloudTarget:
    """Tokens are cached by name, and another pillar may use the same name for another cloud."""
    address = str(dig(settings, ["auth", "auth_url"]))
    return CloudTarget(f"{label} ({hashlib.sha256(address.encode()).hexdigest()[:6]})", settings)


def _credentials(label: str, get: Callable[[str], Any]) -> Json:
    """Salt's defaults for these are a well-known password and a local address, so they are not ours."""
    if missing := [key for key in ("auth_url", "user", "password") if get(key) is None]:
        raise InputError(f"the {label} has no {' and no '.join(missing)}")
    auth = {
        "auth_url": re.sub(r"(/v2\.0|/v3)?/*$", "/v3", str(get("auth_url")), count=1),
        "username": str(get("user")),
        "password": str(get("password")),
    }
    project = (
        {"project_id": get("tenant_id")} if get("tenant_id") else {"project_name": get("tenant") or "admin"}
    )
    auth |= {key: str(value) for key, value in project.items()}
    for owner in ("user", "project"):
        by_name = get(f"{owner}_domain_name")
        key = f"{owner}_domain_name" if by_name else f"{owner}_domain_id"
        auth[key] = str(by_name or get(key) or "default")
    settings = {
        "region_name": get("region_name"),
        "cacert": get("cacert"),
        "verify": False if get("insecure") is True or get("verify_ssl") is False else None,
    }
    return {"auth": auth, **{key: value for key, value in settings.items() if value is not None}}

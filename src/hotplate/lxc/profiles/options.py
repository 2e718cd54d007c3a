"""A profile's options, as the inputs of a container."""

import os
import re
from typing import Any

from hotplate.files import merge
from hotplate.model.coerce import describe
from hotplate.model.errors import InputError, Problem, closest
from hotplate.model.values import Json, Path, Secret
from ..container import values
from ..container.declaration import Declaration
from ..container.scripts import SALTS_OWN
from . import interfaces
from .catalog import Catalog, Request
from .layers import ALIASES, Settings
from .named import AskMinion, named_layers

_FOR_THE_SCRIPT = ("script", "script_args", "bootstrap_shell", "bootstrap_delay")
_FOR_MINION_SETUP = (
    "approve_key",
    "pub_key",
    "priv_key",
    "keysize",
    "install",
    "force_install",
    *_FOR_THE_SCRIPT,
)
_ASK_FOR_A_MINION = (
    *("minion", "master", "master_port", "master_finger", "grains", "unconditional_install"),
    *(name for name in _FOR_MINION_SETUP if name != "keysize"),
)
_AS_THEY_ARE = (
    *("path", "template", "options", "clone_from", "snapshot", "backing", "size", "fstype", "vgname"),
    *("lvname", "thinpool", "zfsroot", "autostart", "memory", "cpu", "cpuset", "cpushare"),
    *("dnsservers", "searchdomains", "users", "password_encrypted"),
)
_TRANSLATED = (
    *("image", "start", "password", "ssh_username", "lxc_profile", "lxc_conf", "lxc_conf_unset"),
    *("seed", "deploy", "minion", "master", "master_port", "master_finger", "grains", "use_fqdn", "domain"),
    *("unconditional_install", "name", "profile", "provider", "driver", "extends", "requires"),
    *("file_map", "inline_script", *interfaces.OPTIONS),
)
_OF_THE_PROVIDER = ("target", "sudo", "timeouts")
_NO_SSH = "Hotplate attaches to a container, and never logs in to it; reach the host with ~/.ssh/config"
# Why each cannot be honoured, and the value that asks for nothing.
_REFUSED: dict[str, tuple[str, Any]] = {
    "seed_cmd": ("Hotplate seeds the minion itself", "seed.apply"),
    "dns_via_dhcp": ("that is up to the container's own DHCP client", True),
    "make_master": ("only minions are made", False),
    "make_minion": ("set `seed: false` instead", True),
    **{f"ssh_gateway{end}": (_NO_SSH, "") for end in ("", "_user", "_key", "_port", "_password", "_command")},
}
KNOWN = frozenset((*_FOR_MINION_SETUP, *_AS_THEY_ARE, *_TRANSLATED, *_OF_THE_PROVIDER, *_REFUSED, *ALIASES))
# Keys that LXC renamed in version 2.1, and has rejected since version 3.
_OLD_KEYS = {
    "lxc.utsname": "lxc.uts.name",
    "lxc.id_map": "lxc.idmap",
    "lxc.aa_profile": "lxc.apparmor.profile",
    "lxc.tty": "lxc.tty.max",
    "lxc.pts": "lxc.pty.max",
    "lxc.mount": "lxc.mount.fstab",
    "lxc.network.ipv4": "lxc.net.0.ipv4.address",
    "lxc.network.ipv6": "lxc.net.0.ipv6.address",
}
_SENSITIVE = re.compile("pass|secret|token|key", re.IGNORECASE)


class Translation:
    def __init__(self, request: Request, settings: Settings) -> None:
        self._request, self._settings = request, settings
        self.problems: list[Problem] = []
        self.inputs: Json = {"name": request.name, "profile": request.profile}

    def _complain(self, path: Path, message: str, hint: str | None = None) -> None:
        self.problems.append(Problem(f"{path[0]}: {message}", self._settings.locate(path), hint=hint))

    async def run(self, catalog: Catalog, ask: AskMinion) -> None:
        settings = self._settings
        self._check_names()
        self._pass_on(_AS_THEY_ARE)
        self._source()
        self._accounts()
        self._lxc_conf()
        if self._flag("start", True):
            self.inputs["state"] = "running"
        if "lxc.start.auto" not in [*self.inputs.get("lxc_conf", ()), *self.inputs.get("lxc_conf_unset", ())]:
            self.inputs.setdefault("autostart", True)
        try:
            layers = await named_layers("network_profile", settings, catalog, ask)
        except InputError as error:
            self.problems, layers = [*self.problems, *error.problems], []
        network = interfaces.Interfaces(settings, Settings(layers, settings.locate(("network_profile",))))
        self.problems += network.problems
        if network.result:
            self.inputs["interfaces"] = network.result
        self._files_and_commands(catalog)
        await self._minion(catalog, ask)

    def _files_and_commands(self, catalog: Catalog) -> None:
        files, commands = self._settings.get("file_map", {}), self._settings.get("inline_script", [])
        if not isinstance(files, dict):
            self._complain(("file_map",), "must be a map, from a path here to one in the container")
            files = {}
        for source, destination in files.items():
            if not isinstance(source, str) or not source or "\0" in source:
                self._complain(("file_map", source), f"{describe(source)} is not a path")
            elif destination is not None:
                file = self._settings.locate(("file_map", source)).file
                folder = os.path.dirname(file) if file else catalog.folder
                path = os.path.join(folder, os.path.expanduser(source))
                self.inputs.setdefault("file_map", {})[path] = destination
        commands = commands if isinstance(commands, list) else [commands]
        for index, command in enumerate(commands):
            if not isinstance(command, str):
                self._complain(("inline_script", index), "a command must be text", "put it in quotes")
        if texts := [command for command in commands if isinstance(command, str)]:
            self.inputs["inline_script"] = texts

    def _check_names(self) -> None:
        provider = Settings(self._request.provider.layers)
        for key, value in self._settings.values.items():
            if key not in KNOWN:
                self._complain((key,), "there is no such option", closest(key, KNOWN))
            elif key in _REFUSED and value != _REFUSED[key][1]:
                self._complain((key,), f"cannot be honoured: {_REFUSED[key][0]}", "remove it")
            elif key in _OF_THE_PROVIDER and value != provider.get(key):
                self._complain((key,), "cannot be honoured here", "it is an option of the provider")

    def _flag(self, key: str, default: bool) -> bool:
        text = str(self._settings.get(key, default)).lower()
        if text not in ("true", "false", "1", "0"):
            self._complain((key,), f"must be true or false, not {describe(self._settings.get(key))}")
        return text in ("true", "1")

    def _pass_on(self, keys: tuple[str, ...]) -> None:
        for key in keys:
            value, kind = self._settings.get(key, ""), Declaration.fields[key].spec.base
            if value != "":
                self.inputs[key] = self._flag(key, False) if kind is bool else _as_meant(key, value, kind)

    def _source(self) -> None:
        image = self._settings.get("image")
        if image and "template" in self.inputs:
            self._complain(("image",), "cannot be given together with template")
        elif image:
            is_archive = re.search(r"/|\.(tar|t[gx]z|tbz2?)\b", str(image))
            self.inputs["tarball" if is_archive else "template"] = image

    def _accounts(self) -> None:
        password = self._settings.get("password", "")
        if not isinstance(password, str):
            self._complain(("password",), "must be text", "put it in quotes, or YAML may change it")
        elif password:
            self.inputs["password"] = password
        if (user := self._settings.get("ssh_username")) and isinstance(
            users := self.inputs.get("users", []), list
        ):
            self.inputs["users"] = users if user in users else [*users, user]

    def _lxc_conf(self) -> None:
        written, conf = self._settings.get("lxc_conf", []), dict[str, list[str]]()
        for index, entry in enumerate(written if isinstance(written, list) else [written]):
            if not isinstance(entry, dict):
                self._complain(("lxc_conf", index), "takes keys with values, as in `- lxc.start.order: 5`")
            for key, value in entry.items() if isinstance(entry, dict) else ():
                try:
                    items = value if isinstance(value, list) else [value]
                    conf.setdefault(_config_key(key), []).extend(map(_config_value, items))
                except ValueError as error:
                    self._complain(
                        ("lxc_conf", index, key) if isinstance(written, list) else ("lxc_conf", key),
                        str(error),
                    )
        unset = self._settings.get("lxc_conf_unset", [])
        try:
            keys = [_config_key(key) for key in (unset if isinstance(unset, list) else [unset])]
        except ValueError as error:
            keys = []
            self._complain(("lxc_conf_unset",), str(error))
        self.inputs |= {
            name: value for name, value in (("lxc_conf", conf), ("lxc_conf_unset", keys)) if value
        }

    async def _minion(self, catalog: Catalog, ask: AskMinion) -> None:
        settings, script = self._settings, self._settings.get("script")
        # Salt's own script, and the one that the file `cloud` gives every machine, are there to make minions.
        stands_alone = script and SALTS_OWN not in str(script) and script != catalog.shared("script")
        asking = (name for name in _ASK_FOR_A_MINION if not (stands_alone and name in _FOR_THE_SCRIPT))
        if not self._flag("deploy", True):
            return
        if not self._flag("seed", any(map(settings.get, asking)) or ask is not None):
            if stands_alone and self._flag("install", True):
                self._pass_on(_FOR_THE_SCRIPT)
            return
        config = settings.get("minion", {})
        for key in ("minion", "grains"):
            if not isinstance(settings.get(key, {}), dict):
                self._complain((key,), "must be a map")
                return
        given = {
            key: settings.get(key) for key in ("master", "master_port", "master_finger") if settings.get(key)
        }
        config = {"id": self._request.name, **given, **config}
        if grains := settings.get("grains"):
            config["grains"] = merge(config.get("grains"), grains)
        if self._flag("use_fqdn", False) and settings.get("domain"):
            config["append_domain"] = settings.get("domain")
        if not config.get("master") and ask:
            config["master"] = await ask("master")
            config.setdefault("master_port", await ask("master_port"))
        if not config.get("master"):
            hint = "give `minion: {master: ADDRESS}`, or set `seed: false` for a plain container"
            self._complain(("minion",), "it is to be a minion, and no master is named", hint)
            return
        self._pass_on(_FOR_MINION_SETUP)
        if "priv_key" not in self.inputs and "pub_key" not in self.inputs:
            self.inputs.update(self._request.keys)
        if self._flag("unconditional_install", False):
            self.inputs["force_install"] = True
        self.inputs["minion"] = _concealed(config)


def _as_meant(key: str, value: Any, kind: type) -> Any:
    """The looser spellings that Salt takes, or that people expect it to."""
    if kind is list and isinstance(value, str):
        return value.replace(",", " ").split()
    if key == "cpuset" and isinstance(value, list):
        return ",".join(map(str, value))
    if key == "memory" and (match := re.fullmatch(r"(?i)([0-9]{1,12}) ?([MG])i?B?", str(value))):
        return int(match[1]) * (1024 if match[2] in "gG" else 1)
    if key == "backing" and isinstance(value, str):
        return value.lower().replace("overlayfs", "overlay")
    if key == "path" and isinstance(value, str):
        return _tidy_path(value)
    return value


def _tidy_path(path: str) -> str:
    """LXC finds a running container only by the very spelling with which it was started."""
    return re.sub("/+", "/", path).rstrip("/") or path


def path_of(settings: Settings) -> str | None:
    """Empty for LXC's default, and None for one that cannot be."""
    path = _tidy_path(str(settings.get("path", "")))
    try:
        if path:
            values.folder(path)
    except ValueError:
        return None
    return path


def _config_key(key: Any) -> str:
    values.config_key(key)
    return _OLD_KEYS.get(key) or re.sub(
        r"^lxc\.network\.(?:([0-9]+)\.)?", lambda m: f"lxc.net.{m[1] or 0}.", key
    )


def _config_value(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError(f"a value must be text or a number, not {describe(value)}")
    text = "" if value is None else str(int(value) if isinstance(value, bool) else value).strip()
    values.line(text)
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return _config_value(text[1:-1]) if quoted else text


def _concealed(config: Any) -> Any:
    """A minion's configuration may hold the password of a returner or the like."""
    if isinstance(config, list):
        return list(map(_concealed, config))
    if not isinstance(config, dict):
        return config
    return {
        str(key): Secret(value)
        if _SENSITIVE.search(str(key)) and isinstance(value, str)
        else _concealed(value)
        for key, value in config.items()
    }

"""Which cloud, region and project the settings mean. The `openstack` command would pick the same."""

import argparse
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from hotplate.model.errors import InputError, closest

NO_CLOUD_HINT = (
    "name one from clouds.yaml with --os-cloud NAME or OS_CLOUD, or source an openrc file; "
    "to try Hotplate without a cloud, use --os-cloud sandbox"
)
_BESIDES_AUTH = ("auth_type", "region_name", "interface", "cacert", "cert", "key")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def configure(
    name: str | None, settings: dict[str, Any] | None, overridable: bool, region: str | None = None
) -> Any:
    """An `openstack.config` region. If `overridable`, variables outrank the entry of clouds.yaml."""
    import yaml
    from keystoneauth1 import exceptions
    from openstack.config import OpenStackConfig
    from openstack.exceptions import ConfigException

    variables = _variables() if overridable and not settings else argparse.Namespace()

    if region and {"{", "}"} & set(region):  # the library would fill in settings there, the password too
        raise InputError(f"'{region}' cannot be the name of a region")
    if region:
        variables.region_name = region

    class Config(OpenStackConfig):
        def auth_config_hook(self, config: dict[str, Any]) -> dict[str, Any]:
            # The library lets an entry's `auth` outrank these, where the `openstack` command does not.
            auth = config.setdefault("auth", {})
            auth.update({key: value for key, value in vars(variables).items() if key in auth})
            return _completed(config, overridable or bool(settings))

    try:
        if settings:
            settings = {**settings, "region_name": region} if region else settings
            return Config(load_yaml_config=False, load_envvars=False).get_one(**settings)
        config = Config()
        _refuse_odd_spaces(config.config_filename, config.secure_config_filename)
        known = sorted(set(config.get_cloud_names()) - {"defaults", "envvars"})
        listing = f"clouds.yaml has: {', '.join(known)}" if known else NO_CLOUD_HINT
        if not name and not os.environ.get("OS_AUTH_URL"):
            raise InputError("no cloud was named", hint=NO_CLOUD_HINT + (f"; {listing}" if known else ""))
        if name and name not in config.get_cloud_names():
            hint = closest(name, [*known, "sandbox"]) or listing
            raise InputError(f"there is no cloud named '{name}'", hint=hint)
        return config.get_one(name, argparse=variables)
    except yaml.MarkedYAMLError as error:
        # Its usual text quotes the line, which may hold a password.
        mark = error.problem_mark
        _refuse_odd_spaces(mark.name if mark else None)
        where = f"{mark.name}:{mark.line + 1}" if mark else "clouds.yaml"
        raise InputError(f"{where} is not valid YAML: {error.problem}") from None
    except (ConfigException, exceptions.AuthPluginException, yaml.YAMLError, ValueError, TypeError) as error:
        raise InputError(f"the settings of cloud '{name or 'OS_*'}' are wrong: {error}") from None


def sources(name: str | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The files that a named cloud is read from, and the names of the variables that count."""
    import yaml
    from openstack.config import OpenStackConfig
    from openstack.exceptions import ConfigException

    files: list[str | None] = []
    if name:
        with suppress(ConfigException, yaml.YAMLError, OSError, ValueError, TypeError):  # the login says why
            config = OpenStackConfig()
            files = [config.config_filename, config.secure_config_filename]
    counted = {f"OS_{key.upper()}" for key in vars(_variables())}
    given = (each for each in os.environ if os.environ[each] and each.replace("TENANT", "PROJECT") in counted)
    return tuple(map(os.path.abspath, filter(None, files))), tuple(sorted(given))


def _refuse_odd_spaces(*files: str | None) -> None:
    from hotplate.files import read_text, refuse_odd_spaces

    for file in filter(None, files):
        refuse_odd_spaces(read_text(file), file)


def _variables() -> argparse.Namespace:
    """The variables that the `openstack` command takes as its options."""
    given = {
        name[3:].lower(): value for name, value in os.environ.items() if name.startswith("OS_") and value
    }
    for end in ("name", "id"):
        if f"tenant_{end}" in given:
            given.setdefault(f"project_{end}", given.pop(f"tenant_{end}"))
    known = {*_BESIDES_AUTH}
    if given.keys() - known - {"cloud", "client_config_file"}:  # loading every plug-in takes a while
        from keystoneauth1 import loading

        loaders: Any = loading.get_available_plugin_loaders().values()
        known |= {option.name.replace("-", "_") for loader in loaders for option in loader.get_options()}
    return argparse.Namespace(**{name: value for name, value in given.items() if name in known})


def _completed(config: dict[str, Any], overridable: bool) -> dict[str, Any]:
    for key in ("verify", "insecure"):
        if isinstance(text := config.get(key), str):
            if text.lower() not in _TRUTHS:
                raise ValueError(f"{key} must be true or false; a certificate's file goes in cacert")
            config[key] = _TRUTHS[text.lower()]
    auth = config.setdefault("auth", {})
    if config.get("auth_type") in ("password", "v3password", "v3totp"):
        for owner in ("user", "project"):
            keys = (f"{owner}_domain_id", f"{owner}_domain_name", "default_domain_id", "default_domain_name")
            if not any(auth.get(key) or config.get(key) for key in keys):
                auth[keys[0]] = (
                    (overridable and os.environ.get("OS_DEFAULT_DOMAIN"))
                    or config.get("default_domain")
                    or "default"
                )
    return config


def config_files() -> list[Path]:
    """Every file that `openstack.config` might read."""
    home = Path.home()
    roots = [os.environ.get("XDG_CONFIG_HOME"), *os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":")]
    roots += [
        f"{home}/.config",
        "/etc",
        f"{home}/Library/Application Support",
        "/Library/Application Support",
    ]
    folders = [Path(), *(Path(root, "openstack") for root in roots if root)]
    names = [
        f"{stem}.{end}" for stem in ("clouds", "secure", "clouds-public") for end in ("yaml", "yml", "json")
    ]
    named = (os.environ.get(name) for name in ("OS_CLIENT_CONFIG_FILE", "OS_CLIENT_SECURE_FILE"))
    return [*(Path(file) for file in named if file), *(folder / name for folder in folders for name in names)]

"""Makes the functions that Salt's loader looks for. Salt puts `__opts__` and the like in each module's globals."""

import posixpath
from collections.abc import Callable
from typing import Any

from hotplate.model.errors import HotplateError, InputError
from hotplate.model.values import Json
from hotplate.sls import operations as api
from hotplate.sls.states import STATES
from hotplate.sls.targets import Surroundings

# Too large to fetch on the chance that a template beside them refers to them.
_DISK_IMAGES = r"E@\.(img|qcow2|raw|iso|vmdk|vdi|vhdx?|gz|xz|bz2|zst)$"


def _surroundings(module: Json) -> Surroundings:
    salt = module["__salt__"]
    saltenv = str(module.get("__env__") or "base")

    def fetch(address: str, with_neighbours: bool) -> str:
        if with_neighbours:
            top = posixpath.dirname(address.removeprefix("salt://")).partition("/")[0]
            salt["cp.cache_dir"](f"salt://{top}", saltenv, exclude_pat=_DISK_IMAGES)
        if path := salt["cp.cache_file"](address, saltenv):
            return str(path)
        raise InputError(f"the file server has no {address}")

    def config(key: str) -> Any:
        return salt["config.get"](key, None)

    dry_run = bool(module["__opts__"].get("test"))
    downloads = module["__context__"].setdefault("hotplate.downloads", {})
    return Surroundings(config, fetch, state=config("hotplate:state"), dry_run=dry_run, downloads=downloads)


def _offer(module: Json, section: str, make: Callable[[str], Callable[..., Any]]) -> None:
    prefix = module["__name__"].rpartition(".")[2] + "."
    for call, entry in api.reference(prefix)[section].items():
        function = make(call)
        function.__name__ = function.__qualname__ = call.removeprefix(prefix)
        function.__module__, function.__doc__ = module["__name__"], f"{entry['doc']}\n\n{entry['usage']}"
        module[function.__name__] = function


def offer_states(module: Json) -> None:
    def make(call: str) -> Callable[..., Json]:
        # Salt keeps `runas` to itself unless a function names it.
        def state(name: str, runas: str | None = None, **kwargs: Any) -> Json:
            pending = module["__context__"].setdefault("hotplate.pending", [])
            arguments = {"name": name, **kwargs, **({"runas": runas} if runas and "runas" in fields else {})}
            return api.apply_one(call, arguments, _surroundings(module), pending)

        fields = STATES[call].fields
        return state

    _offer(module, "states", make)


def offer_functions(module: Json) -> None:
    def make(call: str) -> Callable[..., Any]:
        def function(*args: Any, **kwargs: Any) -> Any:
            from salt.exceptions import CommandExecutionError, SaltInvocationError

            keywords = {key: value for key, value in kwargs.items() if not key.startswith("__")}
            try:
                return api.call(call, args, keywords, _surroundings(module))
            except HotplateError as error:
                kind = SaltInvocationError if isinstance(error, InputError) else CommandExecutionError
                raise kind(str(error)) from None

        return function

    _offer(module, "functions", make)

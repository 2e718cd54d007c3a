"""LXC containers, by Hotplate. On Salt 3007 this takes the place of Salt's own driver of the same name.

A provider's `target` is a minion's id, `local`, or `ssh://USER@HOST`.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import salt.minion  # noqa: F401  salt-cloud reads a map with it, and counts on a driver to have imported it
from salt.exceptions import SaltCloudSystemExit

from hotplate.model.errors import HotplateError

if TYPE_CHECKING:
    from hotplate.lxc.driver import Driver

    # Salt's loader sets these.
    __opts__: dict[str, Any] = {}
    __utils__: dict[str, Any] = {}
    __active_provider_name__: Any = None

__virtualname__ = "lxc"
log = logging.getLogger(__name__)
Nodes = dict[str, dict[str, Any]]
_SUMMARY = ("id", "name", "image", "size", "state", "public_ips", "private_ips")


def __virtual__() -> str | bool:
    is_used = any("lxc" in drivers for drivers in __opts__.get("providers", {}).values())
    return __virtualname__ if is_used else False


def _provider() -> str:
    name = __active_provider_name__
    return str(name.value() if hasattr(name, "value") else name).partition(":")[0]


def get_configured_provider() -> Any:
    """salt-cloud drops a provider for which this is False. Its faults are reported when it is used."""
    providers = __opts__["providers"]
    return providers.get(_provider(), {}).get("lxc", True)


@contextmanager
def _driver() -> Iterator["Driver"]:
    """salt-cloud takes a returned error for success, so failures are raised."""
    from hotplate.lxc.driver import Driver

    try:
        yield Driver(dict(__opts__), _provider())
    except HotplateError as error:
        raise SaltCloudSystemExit(str(error)) from None


def _fire(name: str, stage: str, message: str, details: dict[str, Any]) -> None:
    __utils__["cloud.fire_event"](
        "event",
        message,
        f"salt/cloud/{name}/{stage}",
        args=details,
        sock_dir=__opts__["sock_dir"],
        transport=__opts__["transport"],
    )


def _nodes(*, cache: bool = False) -> Nodes:
    """salt-cloud would swallow an exception here, and show the host as empty."""
    try:
        with _driver() as driver:
            nodes = driver.nodes()
    except SaltCloudSystemExit as error:
        log.error("The LXC provider '%s' could not be listed: %s", _provider(), error)
        name = f"(unreachable: {_provider()})"
        return {name: {"id": name, "name": name, "state": "unreachable", "Error": str(error)}}
    if cache:
        __utils__["cloud.cache_node_list"](nodes, _provider(), __opts__)
    return nodes


def _only(fields: Any, nodes: Nodes) -> Nodes:
    return {
        name: {key: value for key, value in node.items() if key in fields or key == "Error"}
        for name, node in nodes.items()
    }


def list_nodes(call: str | None = None) -> Nodes:
    """Every container, in short: `salt-cloud -Q`."""
    return _only(_SUMMARY, _nodes())


def list_nodes_min(call: str | None = None) -> Nodes:
    """What salt-cloud asks before it acts. It refuses to create what is listed, so then a half-made one is not."""
    nodes = _nodes()
    is_other = any(map(__opts__.get, ("destroy", "action", "selected_query_option")))
    if (__opts__.get("profile") or __opts__.get("map")) and not is_other:
        nodes = {name: node for name, node in nodes.items() if node.get("finished", True)}
    return _only(_SUMMARY, nodes)


def list_nodes_full(call: str | None = None) -> Nodes:
    """Every container, in full: `salt-cloud -F`."""
    return _nodes(cache=True)


def list_nodes_select(call: str | None = None) -> Nodes:
    """The fields that `query.selection` names: `salt-cloud -S`."""
    return _only(__opts__.get("query.selection") or _SUMMARY, _nodes())


def avail_images(call: str | None = None) -> Nodes:
    """The host's templates: `salt-cloud --list-images PROVIDER`."""
    with _driver() as driver:
        return {name: {"name": name} for name in driver.images()}


def show_instance(name: str, call: str | None = None) -> dict[str, Any]:
    """One container: `salt-cloud -a show_instance NAME`."""
    with _driver() as driver:
        node = driver.show(name)
    __utils__["cloud.cache_node"](node, f"{_provider()}:lxc", __opts__)
    return node


def create(vm_: dict[str, Any], call: str | None = None) -> dict[str, Any]:
    """Make a container, and enrol it: `salt-cloud -p PROFILE NAME`."""

    def fire(stage: str, message: str) -> None:
        # Only these fields are offered to `filter_events`, since the rest hold keys and passwords.
        details = {key: vm_.get(key) for key in ("name", "profile", "provider", "driver")}
        _fire(vm_["name"], stage, message, __utils__["cloud.filter_event"](stage, details, list(details)))

    fire("creating", "starting create")
    with _driver() as driver:
        node = driver.create(vm_, lambda: fire("requesting", "requesting instance"))
    fire("created", "created instance")
    if __opts__.get("update_cachedir"):
        __utils__["cloud.cache_node"](node, f"{_provider()}:lxc", __opts__)
        __utils__["cloud.cachedir_index_add"](node["name"], vm_.get("profile"), "lxc", _provider())
    return {
        **node,
        "result": True,
        "changes": {"created": "created"},
        "comment": f"{node['name']} was created",
    }


def destroy(name: str, call: str | None = None) -> dict[str, Any]:
    """Stop and remove a container: `salt-cloud -d NAME`."""
    details = {"name": name, "instance_id": name}
    with _driver() as driver:
        if not driver.destroy(name, lambda: _fire(name, "destroying", "destroying instance", dict(details))):
            return {"result": False, "comment": f"{name} was not found"}
    _fire(name, "destroyed", "destroyed instance", details)
    if __opts__.get("update_cachedir"):
        __utils__["cloud.delete_minion_cachedir"](name, _provider(), __opts__)
        __utils__["cloud.cachedir_index_del"](name)
    return {"result": True, "comment": f"{name} was destroyed"}


def start(name: str, call: str | None = None) -> dict[str, Any]:
    """`salt-cloud -a start NAME`."""
    with _driver() as driver:
        return driver.switch("start", name)


def stop(name: str, call: str | None = None) -> dict[str, Any]:
    """`salt-cloud -a stop NAME`."""
    with _driver() as driver:
        return driver.switch("stop", name)


def reboot(name: str, call: str | None = None) -> dict[str, Any]:
    """`salt-cloud -a reboot NAME`."""
    with _driver() as driver:
        return driver.switch("restart", name)

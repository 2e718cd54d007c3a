"""Heat's named constraints. Some test the text itself, and the others name an object in the cloud."""

import ipaddress
import json
import re
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any

from hotplate import services
from hotplate.model.errors import closest
from hotplate.model.fields import Kind

OLD_NAMES = {
    "nova.network": "neutron.network",
    **{
        f"neutron.lbaas.{name}": f"octavia.{name}"
        for name in ("listener", "loadbalancer", "pool", "provider")
    },
}
# Heat has these. They pass with a warning unless a service declares them.
UNCHECKED = """
    barbican.container barbican.secret blazar.reservation designate.domain designate.zone ironic.node
    ironic.portgroup mistral.workflow monasca.notification neutron.flow_classifier neutron.port_pair
    neutron.port_pair_group neutron.taas.tap_flow neutron.taas.tap_service trove.flavor zaqar.queue
""".split()  # noqa: SIM905

MAC = re.compile(
    r"\w\w?([:-])(\w\w?\1){4}\w\w?|\w{1,4}([:.-])\w{1,4}\3\w{1,4}|\w{5,6}[:-]\w{5,6}|\w{11,12}".replace(
        r"\w", "[0-9a-f]"
    ),
    re.IGNORECASE,
)
LABEL = re.compile(r"(?!-)[a-z0-9-]{1,63}(?<!-)", re.IGNORECASE)
CRON = re.compile(r"@[a-z]+|([\w*?/,#-]+\s+){4,6}[\w*?/,#-]+")


def _cidr(text: str) -> bool:
    return "/" in text and ipaddress.ip_network(text, strict=False) is not None


def _dns_name(text: str) -> bool:
    labels = text.removesuffix(".").split(".")
    return (
        len(text) <= 255 and all(map(LABEL.fullmatch, labels)) and not (labels[1:] and labels[-1].isdigit())
    )


def _time(text: str) -> datetime:
    from dateutil.parser import isoparse  # type: ignore[import-untyped,unused-ignore]

    moment: datetime = isoparse(text.strip())
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def _zone(text: str) -> object:
    import zoneinfo

    return zoneinfo.ZoneInfo(text)


FORMS: dict[str, tuple[str, Callable[[str], object]]] = {
    "ip_addr": ("an IP address", ipaddress.ip_address),
    "net_cidr": ("a network such as 10.0.0.0/24", _cidr),
    "ip_or_cidr": ("an IP address or a network", lambda text: ipaddress.ip_network(text, strict=False)),
    "mac_addr": ("a MAC address", MAC.fullmatch),
    "dns_name": ("a DNS name", _dns_name),
    "rel_dns_name": ("a DNS name with no final dot", lambda text: _dns_name(text) and text[-1] != "."),
    "dns_domain": ("a DNS name with a final dot", lambda text: _dns_name(text) and text[-1] == "."),
    "iso_8601": ("a time such as 2030-01-31T12:00:00Z", _time),
    "expiration": ("a time such as 2030-01-31T12:00:00Z", _time),
    "timezone": ("a time zone such as Europe/Paris", _zone),
    "cron_expression": ("a cron expression", CRON.fullmatch),
    "json_string": ("JSON", lambda text: [json.loads(text)]),
}


def texts(value: Any) -> list[str]:
    """What a named constraint looks at. Templates use an empty value to mean none."""
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item != ""]


def rule(name: Any) -> tuple[str, Callable[[Any], bool]]:
    if name not in (*FORMS, *UNCHECKED) and not kind_of(str(name)):
        known = [*FORMS, *UNCHECKED, *(each for service in services.names() for each in _declared(service))]
        raise ValueError(
            f"there is no custom constraint '{name}'; {closest(str(name), known) or 'remove it'}"
        )
    if name not in FORMS:
        return "", lambda value: True
    words, test = FORMS[name]

    def allows(value: Any) -> bool:
        try:
            return all(test(text) for text in texts(value))
        except (ValueError, LookupError, OSError, OverflowError, RecursionError):
            return False

    return f"must have the form of {words}", allows


def has_passed(text: str) -> bool:
    return _time(text) <= datetime.now(timezone.utc)


def _declared(service: str) -> dict[str, Kind]:
    return services.declared(service, "CONSTRAINTS") or {}


def kind_of(name: str) -> Kind | None:
    name = OLD_NAMES.get(name, name)
    return _declared(name.partition(".")[0]).get(name)

"""Other kinds of cloud, each as a rewrite of requests and replies. It serves the sandbox, or a proxy for any cloud."""

from collections.abc import Iterable, Sequence
from functools import cache, partial

from hotplate.model.errors import InputError, closest
from .. import catalog
from ..web import Refusal, Reply
from . import extensions, outages, rocky, settings
from .rewriting import Dialect, Forward, Request, Rule

__all__ = ["Request", "chosen", "known", "listing", "speak"]

GENERAL = {
    "rocky": rocky.ROCKY,
    "provider-networks": extensions.PROVIDER_NETWORKS,
    "no-security-groups": extensions.NO_SECURITY_GROUPS,
    "volume-flavors": settings.VOLUME_FLAVORS,
    "unified-limits": settings.UNIFIED_LIMITS,
    "strict-policy": settings.STRICT_POLICY,
    "small-pages": settings.SMALL_PAGES,
    "rounded-sizes": settings.ROUNDED_SIZES,
}


@cache
def known() -> dict[str, Dialect]:
    found = dict(GENERAL)
    for api in catalog.apis()[1:]:
        found[f"no-{api.name}"] = outages.absent(api.name.title(), api.type)
        for status in outages.ANSWERS:
            found[f"{api.name}-{status}"] = outages.answering(api.name.title(), api.type, status)
    return found


def listing() -> dict[str, str]:
    """For people to read. Those that every service has are told once."""
    services = ", ".join(api.name for api in catalog.apis()[1:])
    return {
        **{name: dialect.summary for name, dialect in GENERAL.items()},
        "no-SERVICE": f"It is not in the catalog. The services are {services}",
        "SERVICE-STATUS": "It is in the catalog, and answers 403, 404 or 503 to everything",
    }


def chosen(names: Iterable[str]) -> list[Dialect]:
    names = list(names)
    for name in names:
        if name not in known():
            hint = closest(name, known()) or "`hotplate sandbox dialect` lists them"
            raise InputError(f"the sandbox has no dialect '{name}'", hint=hint)
    return [known()[name] for name in names]


def speak(dialects: Sequence[Dialect], request: Request, forward: Forward) -> Reply:
    binding = [dialect for dialect in dialects if not (dialect.is_policy and request.is_admin)]
    for rule in reversed([rule for dialect in binding for rule in dialect.rules]):
        forward = partial(_through, rule, forward)
    try:
        return forward(request)
    except Refusal as refusal:
        api = next((api for api in catalog.apis() if api.type == request.service), catalog.identity())
        return api.error(refusal)


def _through(rule: Rule, forward: Forward, request: Request) -> Reply:
    return rule(request, forward)

"""What an alarm calls. Aodh has one list of URLs for each state, which Heat's types split into actions and queues."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qs, urlencode

from hotplate.model.fields import unordered, updates
from hotplate.model.peers import UNSERVED

STATES = ("alarm", "ok", "insufficient_data")
_QUEUE = "trust+zaqar://?"


def called(urls: Iterable[str | None]) -> list[str]:
    """Without those of policies that nothing serves, so that Aodh makes no trust for them and calls no one."""
    real = (url for url in urls if url and not url.removeprefix("trust+").startswith(UNSERVED))
    # Aodh drops the slashes from a trust's URL that has no host.
    return unordered(re.sub(r"^(trust\+\w+):(?=\?|$)", r"\1://", url) for url in real)


def queue_url(name: str) -> str:
    return _QUEUE + urlencode({"queue_name": name})


def split(urls: Iterable[str], written: Iterable[str]) -> tuple[list[str], list[str]]:
    """Into actions and the names of queues. A queue that is `written` as an action stays one."""
    actions, queues, kept = [], [], called(written)
    for url in called(urls):
        name = parse_qs(url.removeprefix(_QUEUE)).get("queue_name", [""])[0]
        if url == queue_url(name) and url not in kept:
            queues.append(name)
        else:
            actions.append(url)
    return actions, queues


def actions_field(when: str) -> Any:
    return updates(secret=True, normal=called, doc=f"URLs to POST to when {when}.")


def queues_field(when: str) -> Any:
    return updates(normal=unordered, wire=None, doc=f"Zaqar queues to post to when {when}.")

"""From the containers that are asked for to the engine's graph."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from hotplate.hosts import Unreachable
from hotplate.model.coerce import Coercion
from hotplate.model.errors import InputError, Place, Problem, closest
from hotplate.model.graph import Node, Ownership, child_address
from hotplate.model.values import Path, reveal
from ..container.lifecycle import Container
from .catalog import Catalog, Provider, Request
from .named import AskMinion, settings_of
from .options import Translation

_UNIQUE_ON_A_LINK = {"ipv4.address": "the address", "ipv6.address": "the address", "hwaddr": "the MAC"}


async def nodes_for(
    requests: Sequence[Request], catalog: Catalog, asker: Callable[[Provider], AskMinion]
) -> list[Node]:
    """Raises InputError with every fault that can be seen without looking at a container."""

    async def attempt(request: Request) -> Node | InputError:
        try:
            return await _node(request, catalog, asker(request.provider))
        except InputError as error:
            return error
        except Unreachable:  # the engine meets the same silence, and fails this node alone
            return _bare_node(request)

    results = await asyncio.gather(*map(attempt, requests))
    nodes = [result for result in results if isinstance(result, Node)]
    problems = [
        problem for result in results if isinstance(result, InputError) for problem in result.problems
    ]
    if problems := [*problems, *_clashes(requests, nodes)]:
        raise InputError(
            sorted(problems, key=lambda problem: (problem.place.file or "", problem.place.line or 0))
        )
    targets = {node.address: catalog.providers[str(node.target)].target for node in nodes}
    for node in nodes:
        if targets.get(base := node.inputs.get("clone_from")) == targets[node.address]:
            node.requires = [*node.requires, base]
    return nodes


def _bare_node(request: Request) -> Node:
    return Node(
        address=child_address("", request.name),
        inputs={"name": request.name, "profile": request.profile},
        type=Container,
        ownership=Ownership.PRESENT,
        target=request.provider.name,
        locate=lambda path: request.place,
    )


async def _node(request: Request, catalog: Catalog, ask: AskMinion) -> Node:
    settings = await settings_of(request, catalog, ask)
    translation = Translation(request, settings)
    await translation.run(catalog, ask)

    def locate(path: Path) -> Place:
        from_image = path[:1] in (("tarball",), ("template",)) and settings.get("image")
        return settings.locate(("image",) if from_image else path)

    # The engine would check them too, but only once the faults above had been mended.
    coercion = Coercion()
    checked = coercion.shape(Container, translation.inputs)
    complaints = coercion.complaints or list(Container(reveal(checked)).check())
    problems = [Problem(str(entry), locate(entry.path), hint=entry.hint) for entry in complaints]
    requires = settings.get("requires", [])
    requires = requires if isinstance(requires, list) else [requires]
    if problems := [*translation.problems, *problems]:
        raise InputError(problems)
    return replace(
        _bare_node(request), inputs=translation.inputs, requires=list(map(str, requires)), locate=locate
    )


def _clashes(requests: Sequence[Request], nodes: Sequence[Node]) -> list[Problem]:
    problems, names = [], set()
    hosts = {child_address("", request.name): request.provider.target for request in requests}
    for request in requests:
        if request.name in names:
            problems.append(Problem(f"'{request.name}' is named twice", request.place))
        names.add(request.name)
    holders: dict[tuple[str, str], dict[tuple[str | None, str | None], str]] = defaultdict(dict)
    for node in nodes:
        for other in node.requires:
            if other not in names:
                message = f"requires: '{other}' is not in the map"
                problems.append(Problem(message, node.locate(("requires",)), hint=closest(other, names)))
        claims: list[tuple[str, str, str | None, str | None]] = []  # with the host and the link
        if "minion" in node.inputs:
            claims.append(("the minion id", str(node.inputs["minion"]["id"]), None, None))
        for interface in node.inputs.get("interfaces", {}).values():
            for key, label in _UNIQUE_ON_A_LINK.items():
                if isinstance(value := interface.get(key), str) and "x" not in value.lower():
                    claims.append(
                        (label, value.partition("/")[0], hosts[node.address], interface.get("link"))
                    )
        for label, value, host, link in claims:
            # A link that is not named may turn out to be any.
            for (other_host, other_link), holder in holders[label, value].items():
                is_together = host == other_host and (link == other_link or None in (link, other_link))
                if is_together and holder != node.address:
                    message = f"'{holder}' and '{node.address}' would both have {label} {value}"
                    problems.append(Problem(message, node.locate(()), hint="give each its own, in a map"))
            holders[label, value].setdefault((host, link), node.address)
    return problems

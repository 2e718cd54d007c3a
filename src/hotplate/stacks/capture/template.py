"""The chosen objects as the sections of a template."""

from collections import defaultdict
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from hotplate.cloud import Cloud, Forbidden
from hotplate.model.abilities import Connected
from hotplate.model.errors import Refused
from hotplate.model.fields import Kind
from hotplate.model.tasks import gather
from hotplate.model.values import Json, map_leaves
from .choice import Choice
from .found import Found, Reference
from .naming import slug, unused, with_noun

# What a cloud offers to all is written by its name. Anything else that lies outside is a parameter.
ON_OFFER = ("image", "flavor", "volume type", "availability zone")
Names = Mapping[Kind, Mapping[str, str | None]]


async def names_outside(cloud: Cloud, choice: Choice) -> Names:
    """One list for each kind of object that the template refers to by name and does not have."""

    async def ask(kind: Kind) -> Mapping[str, str | None]:
        assert kind.names
        try:
            return await kind.names(cloud)
        except Forbidden:
            return {}

    kinds = {
        reference.kind: None
        for found in choice.chosen
        for reference in found.references()
        if reference.kind.names
        and not (reference.needs_id or reference.id in choice.contents.inside or _stock(choice, reference))
    }
    return dict(zip(kinds, await gather(*map(ask, kinds)), strict=True))


def _stock(choice: Choice, reference: Reference) -> str | None:
    """The name of an object that every project has."""
    target = choice.index.target(reference)
    return target.name if target and target.name in target.hooks.in_every_project else None


class Template:
    def __init__(self, choice: Choice, names: Names) -> None:
        self._choice, self._names = choice, names
        self._inside = set(choice.chosen)
        self._parameter_names: dict[tuple[Kind, str], str] = {}
        self._taken: set[str] = set()
        self._links: dict[str, list[Found]] = defaultdict(list)  # by the words that others know them by
        for found in choice.chosen:
            for word in Connected.of(found.live.resource).known_as(found.live) if found.is_link else ():
                self._links[word].append(found)
        self.parameters: Json = {}
        self.resources: dict[Found, Json] = {}
        waits = {found: self._waits_for(found) for found in choice.chosen}
        for found in self._in_order(waits):
            self.resources[found] = self._definition(found, waits[found])

    def _referred(self, found: Found) -> set[Found]:
        return self._inside.intersection(self._choice.targets(found.references()))

    def _waits_for(self, found: Found) -> set[Found]:
        """What it needs and does not refer to. Hotplate would work out the links itself, but Heat would not."""
        choice, uses = self._choice, Connected.of(found.live.resource).uses(found.live)
        links = {
            link for word in uses for link in self._links.get(word, ()) if found not in self._referred(link)
        }
        ids = found.hooks.captured_after(found.live, choice.contents)
        others = {choice.whole_of(each) or choice.index.by_id[each] for each in ids}
        return (links | others) & self._inside - self._referred(found) - {found}

    def _in_order(self, waits: Mapping[Found, set[Found]]) -> list[Found]:
        """Type by type, from those that need the least."""
        needs = {found: self._referred(found) | others for found, others in waits.items()}
        depths: dict[Found, int] = {}
        try:
            for found in TopologicalSorter(needs).static_order():
                depths[found] = max((depths[other] + 1 for other in needs[found]), default=0)
        except CycleError as error:
            circle = " -> ".join(found.address for found in error.args[1])
            hint = "capture them in two templates, with --name or --id"
            raise Refused(f"these objects need each other: {circle}", hint=hint) from None
        deepest = {found.type: depth for found, depth in sorted(depths.items(), key=lambda entry: entry[1])}
        return sorted(depths, key=lambda found: (deepest[found.type], found.type.type_name, found.address))

    def _definition(self, found: Found, waits: set[Found]) -> Json:
        definition = {
            "type": found.type.type_name,
            "depends_on": sorted(other.address for other in waits),
            "properties": map_leaves(found.properties, lambda leaf: self._written(found, leaf)),
        }
        return {key: value for key, value in definition.items() if value}

    def _written(self, found: Found, leaf: Any) -> Any:
        if not isinstance(leaf, Reference):
            return leaf
        choice = self._choice
        if (target := choice.index.target(leaf)) and target in self._inside:
            return {"get_resource": target.address}
        whole = choice.whole_of(leaf.id)
        if whole and whole in self._inside and (attribute := choice.contents.parts[leaf.id].attribute):
            return {"get_attr": [whole.address, attribute]}
        if leaf.needs_id:
            return self._parameter(leaf.kind, leaf.id, target.name if target else "")
        if stock := _stock(choice, leaf):
            return stock
        names = self._names.get(leaf.kind, {leaf.id: leaf.id})
        # Some services tell the name in the first place.
        name = names.get(leaf.id) or (leaf.id if leaf.id in names.values() else None)
        if name and leaf.kind.name in ON_OFFER:
            return name
        if not (name or target or leaf.id in names):
            found.notes.append(
                f"its {leaf.kind.name} {leaf.id} is gone or not listed, so a copy may need another"
            )
        return self._parameter(leaf.kind, name or leaf.id, name or (target.name if target else ""))

    def _parameter(self, kind: Kind, default: str, label: str) -> Json:
        if (kind, default) not in self._parameter_names:
            name = unused(with_noun(slug(label), kind.name), self._taken)
            self._parameter_names[kind, default] = name
            description = f"An existing {kind.name}."
            self.parameters[name] = {"type": "string", "description": description, "default": default}
        return {"get_param": self._parameter_names[kind, default]}

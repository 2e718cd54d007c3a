"""Which of the objects go into the template."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from hotplate.model.contents import Contents, Part
from hotplate.model.errors import InputError, Problem, closest
from hotplate.model.live import Condition
from .found import Found, Index, Reference
from .properties import describe


class Choice:
    def __init__(self, objects: list[Found], owners: dict[str, str], beyond_heat: bool) -> None:
        self._beyond_heat = beyond_heat
        self.objects, self.index, self.contents = objects, Index(objects), Contents()
        self.contents.owners = owners
        for found in objects:
            self.contents.add(found.type.kind or found.type, found.id, found.live.found)
        for found in objects:
            parts = found.hooks.own_parts(found.live, self.contents)
            self.contents.parts |= {part: Part(found.id, attribute) for part, attribute in parts.items()}
        self.chosen: list[Found] = []
        self.left_out: list[Found] = []

    def make(self, names: Sequence[str], ids: Sequence[str]) -> "Choice":
        wholes = [found for found in self.objects if found.id not in self.contents.parts]
        for found in wholes:
            found.left_out = self._why_not(found) or self._why_not_for_heat(found, ids)
        self._describe([found for found in wholes if not found.left_out])
        for found in self.chosen:
            if found.is_link and not any(not end.left_out for end in self.targets(found.references())):
                found.left_out = "it joins only objects that are left out"
        if names or ids:
            wholes = self._asked_for(names, ids)
            wholes += self._nameless_around({found for found in wholes if not found.left_out})
        self.left_out = [found for found in wholes if found.left_out]
        # How an object is written depends on which others are inside.
        if (chosen := set(wholes).difference(self.left_out)) != set(self.chosen):
            self._describe([found for found in self.chosen if found in chosen])
        return self

    def targets(self, references: list[Reference]) -> list[Found]:
        """The project's objects among them, with a whole in place of its part."""
        found = (self.whole_of(reference.id) or self.index.target(reference) for reference in references)
        return [each for each in found if each]

    def whole_of(self, object_id: str) -> Found | None:
        part = self.contents.parts.get(object_id)
        return self.index.by_id[part.whole] if part else None

    def _why_not(self, found: Found) -> str | None:
        if owner := self.contents.owners.get(found.id):
            return f"it belongs to {owner}"
        # An apply would replace or finish it, and taking over must change nothing.
        health = found.live.resource.health(found.live)
        return found.hooks.why_not_captured(found.live, self.contents) or (
            None if health.condition is Condition.READY else health.reason or "it is not ready"
        )

    def _why_not_for_heat(self, found: Found, ids: Sequence[str]) -> str | None:
        is_unasked = found.type.type_name.startswith("Hotplate::") and not (
            self._beyond_heat or found.id in ids
        )
        return "Heat has no such type; --beyond-heat captures it" if is_unasked else None

    def _describe(self, chosen: list[Found]) -> None:
        self.chosen, self.contents.inside = chosen, {found.id for found in chosen}
        for found in chosen:
            describe(found, self.contents, self.index)

    def _asked_for(self, names: Sequence[str], ids: Sequence[str]) -> list[Found]:
        named = [found for found in self.objects if found.name]
        matches = {
            **{
                f"is named '{glob}'": [
                    each for each in named if each.name == glob or fnmatchcase(each.name, glob)
                ]
                for glob in names
            },
            **{f"has the id '{text}'": [each for each in self.objects if each.id == text] for text in ids},
        }
        hints = {f"is named '{glob}'": closest(glob, (each.name for each in named)) for glob in names}
        problems = []
        for words, objects in matches.items():
            if not objects:
                problems.append(Problem(f"no object of the project {words}", hint=hints.get(words)))
            elif all(found.left_out or self.whole_of(found.id) for found in objects):
                first, whole = objects[0], self.whole_of(objects[0].id)
                why = (
                    f"it is a part of the {whole.noun} {whole.name or whole.id}" if whole else first.left_out
                )
                which = f"the {first.noun} that {words} cannot be captured"
                if len(objects) > 1:
                    which = f"nothing that {words} can be captured, such as the {first.noun} {first.name}"
                problems.append(Problem(f"{which}: {why}"))
        if problems:
            raise InputError(problems)
        asked = dict.fromkeys(found for objects in matches.values() for found in objects)
        return [found for found in asked if not self.whole_of(found.id)]

    def _nameless_around(self, asked: set[Found]) -> list[Found]:
        """No pattern can ask for an object without a name, so it goes with those that it serves."""
        inside = set(asked)

        def usable(references: list[Reference]) -> set[Found]:
            return {found for found in self.targets(references) if not found.left_out}

        waiting = [
            found
            for found in self.chosen
            if not ("name" in found.properties or found.left_out or found in asked)
        ]
        while True:
            wanted = {other for found in inside for other in usable(found.references())}
            coming = [
                found
                for found in waiting
                if found in wanted
                or (
                    usable(found.references()) & inside
                    and usable(found.references(required=not found.is_link)) <= inside
                )
            ]
            if not coming:
                return [found for found in self.chosen if found in inside and found not in asked]
            inside.update(coming)
            waiting = [found for found in waiting if found not in inside]

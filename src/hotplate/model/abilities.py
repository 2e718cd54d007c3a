"""Hooks that only some types need, by concern. A type inherits an ability, and overrides what it needs of it.

`live` is the type's own `live_class` throughout. Hooks that are not `async` run while planning, and do no I/O.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from .coerce import map_references
from .contents import Contents
from .declaration import Declaration
from .errors import InputError
from .fields import Effect
from .live import Claim, Diff, HeatOrigin, Marked, OrderKey
from .markers import Marker
from .peers import LinkKey, Peers
from .values import Json

A = TypeVar("A", bound="Ability")


class Ability(Declaration):
    @classmethod
    def of(cls: type[A], resource: Declaration) -> A:
        """The resource itself, or if its type lacks the ability, a view of it that gives the defaults."""
        if isinstance(resource, cls):
            return resource
        view = cls(resource.raw)
        vars(view).update(fields=resource.fields, type_name=resource.type_name)
        return view


class Recoverable(Ability):
    """It can be found after a crash, or with no state: by its marker, or by what `prepare` noted."""

    @classmethod
    def marker_of(cls, body: Json) -> Marker | None:
        """The marker that an object carries, of whichever stack."""
        return None

    @classmethod
    async def scan(cls, target: Any, stack_hash: str) -> list[Marked]:
        """Every object that carries this stack's marker."""
        return []

    async def prepare(self, live: Any) -> None:
        """Put in `memo` what `locate` will need. It is journalled with the intent, before `create`."""

    async def locate(self, live: Any) -> None:
        """A create may have been sent: set `id` and `body` if it made an object."""
        for marked in await self.scan(live.target, live.marker.stack):
            if marked.marker.token == live.marker.token and not marked.marker.part:
                live.id = marked.id
                await live.resource.refresh(live)

    async def write_marker(self, live: Any) -> None:
        """Make the object carry `live.marker`, or no marker if that is None. `warn` if it cannot."""

    async def recall(self, live: Any) -> None:
        """It was recovered with no memo: put there what can still be found. It must not write."""

    async def disproved(self, live: Any) -> Sequence[str]:
        """Of the fields that plans do not read, those that are not as declared. Asked once, on taking it over."""
        return ()


class Joining(Recoverable):
    """It joins other objects, and has no id or marker of its own. Its inputs are enough to find it."""

    async def locate_existing(self, live: Any) -> None:
        """Set `id` and `body` if the link that these inputs describe exists, whoever made it."""
        raise NotImplementedError

    async def locate(self, live: Any) -> None:
        """`prepare` must have seen that there was no such link, so that one that is there now is ours."""
        await self.locate_existing(live)

    @classmethod
    async def blocking(cls, target: Any, doomed: Sequence[Any]) -> list[Json]:
        """The inputs of the links that would keep these objects, of any type, from being deleted."""
        return []


class Named(Ability):
    """It can be managed by its name alone, as Salt states and LXC profiles do."""

    def identity(self) -> Hashable:
        """What tells it from others of its type."""
        return self.raw.get("name")

    def is_in_other_domain(self) -> bool:
        """Whether its bare name means another object first."""
        return False

    async def find(self, live: Any) -> None:
        """Set `id` and `body` if an object with this identity exists. Several is an InputError."""
        raise NotImplementedError

    def replacement_inputs(self, old: Any) -> Json:
        """With whatever carries over from `old`. `self` has only what was declared; defaults fill in later."""
        return self.raw


class Exclusive(Ability):
    """It needs something for itself alone, so it may not be able to exist beside its replacement."""

    def claims(self) -> Iterable[Claim]:
        """Whoever holds one of these now must let go first. By default, the fields that are `unique`."""
        for field in self.fields.values():
            if field.unique and self.raw.get(field.name) is not None:
                yield (self.type_name, field.name, self.raw[field.name])

    def holdings(self, live: Any) -> Iterable[Claim]:
        """The claims that the existing object holds, if it has more than its inputs say."""
        return self.claims()

    def can_release(self, live: Any, claim: Claim) -> bool:
        """Whether `release` can give up a holding, or a `use_of(id)`, without being deleted."""
        return False

    def can_set_aside(self, live: Any, claim: Claim) -> bool:
        """Whether `release` can give up early what an update would give up, so that two objects can swap."""
        field = self.fields.get(str(claim[1])) if claim[0] == self.type_name else None
        return field is not None and field.effect is Effect.UPDATE

    def ended_by_release(self, live: Any, claim: Claim) -> Iterable[str]:
        """Words in others' `uses` that giving this up ends."""
        return ()

    async def release(self, live: Any, claims: set[Claim]) -> None:
        """Let go of what those two allowed. The engine reads the object again afterwards."""
        aside = {str(claim[1]): f"moving-{live.marker.token}" for claim in claims}
        diffs = {name: Diff(name, self.raw[name], value) for name, value in aside.items()}
        await type(live.resource)({**self.raw, **aside}).update(live, diffs)

    async def try_create(self, old: Any) -> None:
        """Raise if the create cannot work, while `old`, which has to be deleted first, is still there."""


class Connected(Ability):
    """It is tied to other objects in ways that its references do not show."""

    def uses(self, live: Any) -> Iterable[str]:
        """The ids of objects that cannot be deleted while this one stays. By default, all that it refers to."""
        ids: list[str] = []
        map_references(type(live.resource), self.raw, lambda kind, value, path: ids.append(value))
        return ids

    def known_as(self, live: Any) -> Iterable[str]:
        """The words by which others' `uses` mean this object."""
        return (live.id,)

    def also_deletes(self, live: Any) -> Iterable[str]:
        """The ids of other objects that the cloud deletes with this one."""
        return ()

    def blocked_by_broken(self, live: Any) -> str | None:
        """The id of an object that, while broken, does not let this one go except by being deleted."""
        return None

    def ended_by_update(self, live: Any, diffs: Mapping[str, Diff]) -> Mapping[str, bool]:
        """Words in others' `uses` that this update ends, each with whether it can be used again afterwards."""
        return {}

    def links(self, own_id: Any) -> Iterable[tuple[str, LinkKey]]:
        """The links that it declares and that another resource could declare instead, each with its field.

        A link that passes from one resource to another is not undone in between, so whoever declares
        one must be able to take it over.
        """
        return ()


class Cascading(Ability):
    """One request can delete it with its parts, which are resources of their own."""

    def parts_among(self, live: Any, others: Sequence[Any]) -> Iterable[Any]:
        return ()

    async def start_cascade(self, live: Any, parts: Sequence[Any]) -> bool:
        """Send that request only if a fresh read shows no other part. Says whether they are all going.

        `delete` follows, and waits. After False or an error, each part is deleted by itself first.
        """
        return False


class Ordered(Ability):
    """It has to come before or after objects that it does not refer to."""

    def provides(self) -> Iterable[OrderKey]:
        """It comes before whatever `needs` one of these."""
        return ()

    def needs(self) -> Iterable[OrderKey]:
        return ()

    def picks(self) -> Iterable[OrderKey]:
        """The `needs` for which it names no provider, so that the cloud chooses one."""
        return ()


class Predictable(Ability):
    """A plan can tell more of it than its fields do."""

    def predicted_id(self) -> Any:
        """The id that a create will give, where the inputs decide it. May be Unknown."""
        return None

    def implied(self, peers: Peers) -> Json:
        """Values for undeclared fields that a new object would inherit from those that it refers to."""
        return {}

    def forced_replacement(self) -> str | None:
        """Why every apply must replace it, if so."""
        return None

    def goes_down_by(self, live: Any, diffs: Mapping[str, Diff]) -> bool:
        """Whether it stops serving for a while during this update."""
        return False

    def hidden_diffs(self, live: Any) -> Iterable[Diff]:
        """Differences that no field shows, such as in a helper object. `update` gets them with the rest."""
        return ()


class Guarded(Ability):
    """There is more to keep safe than `loss` tells."""

    def loss_by_update(self, live: Any, diffs: Mapping[str, Diff]) -> str | None:
        return "its disk" if any(diff.effect is Effect.REBUILD for diff in diffs.values()) else None

    def outlives(self) -> Iterable[str]:
        """The fields that name what it is a copy of. They are dropped to keep it, so that draws no notice."""
        return ()

    def makes_secret(self) -> bool:
        """Whether its record will hold a secret that no input gave."""
        return False

    async def preflight_delete(self, live: Any) -> None:
        """Raise if the object cannot be deleted. Runs before any write."""


class WithHelpers(Ability):
    """It makes objects that have no record of their own, such as a server's ports."""

    async def delete_helpers(self, live: Any) -> None:
        """Once the object is gone, or if it never came to be."""

    async def pass_on_metadata(self, live: Any) -> None:
        """`live.metadata` has changed."""

    @classmethod
    def memo_from_helper(cls, helper: Marked) -> Json | None:
        """For a type that exists only in the state: a memo with which it can delete this helper, if it is its."""
        return None


class Switchable(Ability):
    async def switch_over(self, live: Any) -> None:
        """For a part: start to take traffic, now that its own parts are there."""
        raise NotImplementedError


class Watched(Ability):
    """Others tell whether it is healthy, as they do of a server."""

    def watched_as(self, live: Any) -> Iterable[Hashable]:
        """The words by which their `watches` mean it."""
        return ()


class Watching(Ability):
    """It tells whether another object is healthy, so a rollout waits for it. Any hook may be called twice."""

    # It needs only its inputs to tell, so it is asked even while its own create or update is still to come.
    tells_ahead: ClassVar[bool] = False

    def watches(self) -> Iterable[Hashable]:
        return ()

    def shares_load_in(self) -> Any:
        """The id of the pool through which it brings traffic to that object. May be Unknown."""
        return None

    def interrupts(self, diffs: Mapping[str, Diff] | None) -> bool:
        """Whether this update, or with None its create, may stop that object from serving for a while."""
        return False

    def ailment(self, live: Any) -> str | None:
        """Why that object is known not to serve now."""
        return None

    async def step_out(self, live: Any) -> None:
        """That object is about to go down."""

    async def step_in(self, live: Any) -> None:
        """Undo `step_out`, if that was called."""

    async def prove_healthy(self, live: Any, renewed: Sequence[Any], seconds: float) -> None:
        """Wait until it is, or raise. `renewed` were rebuilt or made anew. `seconds` is for want of a time-out."""


class Suspendable(Ability):
    """It can be switched off and on."""

    async def suspend(self, live: Any) -> None:
        raise NotImplementedError

    async def resume(self, live: Any) -> None:
        raise NotImplementedError

    def takes_part(self) -> bool:
        """Whether suspending and resuming concern it at all."""
        return True

    def is_suspended(self, live: Any) -> bool:
        return False

    def outage(self, live: Any) -> str | None:
        """Why it does not serve, where someone may have meant that. It is drift, but no apply mends it."""
        return None


class Snapshottable(Ability):
    """It can have `deletion_policy: Snapshot`."""

    async def snapshot(self, live: Any) -> None:
        raise NotImplementedError

    def snapshot_is_whole(self, live: Any) -> bool:
        """Whether `snapshot` keeps all that deleting it would lose."""
        return True


class Restorable(Ability):
    """Its data can be copied. `create` then takes it from `live.origin`, and `update` does for a CONTENTS diff."""

    def has_data_to_copy(self, live: Any) -> bool:
        return True

    async def take_copy(self, live: Any, name: str) -> Json:
        """Make copies that outlive the object, all with this name, and wait for them. Gives what describes them."""
        raise NotImplementedError

    @classmethod
    async def delete_copy(cls, target: Any, name: str, copy: Json | None) -> None:
        """`copy` is None if `take_copy` was cut short."""
        raise NotImplementedError

    def restore_effect(self, live: Any) -> Effect:
        return Effect.REPLACE


class Adoptable(Ability):
    async def take_from_heat(self, live: Any, origin: HeatOrigin) -> None:
        """Put in `memo` what a create of ours would have. It must not write; `write_marker` follows later."""

    def take_unmade(self, live: Any) -> None:
        """Heat has `live.id`, and the cloud does not. Set `body` if Heat leaves such an object to its first use."""


class Describable(Ability):
    """There is more to it than the text that `get_resource` gives. See `Described`."""

    def details(self, text: Any, address: str) -> Json:
        """`text` and the fields are still wrapped where they are secret."""
        raise NotImplementedError


class Reporting(Ability):
    """Its inputs decide which attributes it has."""

    report: ClassVar[str] = ""  # the declared attribute that is a map of them all

    def reported(self) -> Iterable[str]:
        raise NotImplementedError


class Capturable(Ability):
    """`hotplate capture` can write it down. Each field is read, and written unless it has its default."""

    usual: ClassVar[Mapping[str, Any]] = {}  # what the cloud gives a field that is not declared, or CHOSEN
    is_cloud_wide: ClassVar[bool] = False  # it is no project's, so it is captured only by its id
    in_every_project: ClassVar[Sequence[str]] = ()  # the names of objects that the cloud gives to each

    @classmethod
    async def list_existing(cls, target: Any) -> list[Json]:
        """The body of each that the project has, with its `id`."""
        raise NotImplementedError

    def why_not_captured(self, live: Any, contents: Contents) -> str | None:
        """For one that the cloud itself owns."""
        return None

    def own_parts(self, live: Any, contents: Contents) -> Mapping[str, str | None]:
        """The ids of objects that its resource answers for, each with the attribute that gives it, if any."""
        return {}

    def captured(self, live: Any, contents: Contents) -> Json:
        """Properties to write in place of those that `self` has as they were read. None leaves one out."""
        return {}

    def captured_after(self, live: Any, contents: Contents) -> Iterable[str]:
        """The ids of objects that a copy must wait for, though it neither refers to them nor `uses` them."""
        return ()


class Signallable(Ability):
    """It waits for word from outside, which someone may give in a guest's place."""

    async def take_signal(self, live: Any, body: bytes) -> None:
        raise InputError(f"an {self.type_name} takes no signal")


class Polling(Ability):
    """An agent in it polls for what it is to do."""

    async def polled(self, live: Any) -> Json | None:
        return None


ABILITIES: list[type[Ability]] = [Joining, *Ability.__subclasses__()]
HOOKS = {
    name: ability
    for ability in ABILITIES
    for name, member in vars(ability).items()
    if callable(getattr(member, "__func__", member)) and not name.startswith("_")
}


def refuse_stray_hooks(kind: type[Declaration]) -> None:
    """The engine would never call a hook of an ability that the type lacks."""
    for name, ability in HOOKS.items():
        if not issubclass(kind, ability) and hasattr(kind, name) and callable(getattr(kind, name)):
            raise TypeError(f"{kind.__name__} has {name}(), so it must inherit {ability.__name__}")

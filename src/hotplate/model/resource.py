"""The interface between the engine and every kind of object. See docs/adding-a-type.md."""

from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from .coerce import Complaint, map_references
from .fields import UNSET, Effect, Field, Kind, Shape
from .live import Claim, Diff, Health, HeatOrigin, LiveObject, Marked
from .markers import Marker
from .peers import Peers, Tie
from .values import Json

L = TypeVar("L", bound=LiveObject)
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Attribute:
    doc: str = ""
    secret: bool = False
    key: str | None = None  # where it is in the body, unless a method gives it
    method: str | None = None
    from_inputs: bool = False  # the method is a plain function of the inputs, so a plan can call it


def _tag(role: str, detail: Any) -> Callable[[F], F]:
    def decorate(method: F) -> F:
        vars(method).setdefault("roles", []).append((role, detail))
        return method

    return decorate


def sets(*fields: str) -> Callable[[F], F]:
    """`async (self, live, diff)` changes a field; for several fields it gets a map of those that differ.

    Setters run in the order they are written, and also straight after a create.
    """
    return _tag("sets", fields)


def reads(field: str) -> Callable[[F], F]:
    """`(self, live)` gives a field's present value, in the shape and detail that `self` declares it.

    It may return UNSET for "cannot tell", and the field is then compared with the recorded input.
    """
    return _tag("reads", field)


def attribute(name: str, *, secret: bool = False, from_inputs: bool = False) -> Callable[[F], F]:
    """`async (self, live)` gives an attribute, or with `from_inputs` just `(self)`. The docstring is its doc."""
    return _tag("attribute", (name, secret, from_inputs))


class Resource(Shape, Generic[L]):
    """A kind of object. An instance holds one resource's inputs, with names resolved to ids.

    While planning, inputs may be Unknown. Looking inside one raises NotKnownYet, which the engine
    takes as "no more to say for now", so the planning hooks need not test for it.
    """

    type_name: ClassVar[str] = ""
    live_class: ClassVar[type[LiveObject]] = LiveObject
    kind: ClassVar[Kind | None] = None  # lets others refer to it by its `name`, even before it exists
    holds: ClassVar[str | None] = None  # what goes with it and cannot be made again, such as "its contents"
    holds_in_state: ClassVar[bool] = False  # that is in its record, so keeping the object does not save it
    # It serves only together with the other new objects of such types that refer to it, as a pool does.
    is_part: ClassVar[bool] = False
    # Attributes of an object that it refers to. A change to one may undo it, so it is then read again.
    undone_by: ClassVar[Sequence[str]] = ()
    busy_while_used: ClassVar[bool] = True  # it cannot be deleted while another object uses it
    claims_may_repeat: ClassVar[bool] = False  # only an existing object can tell whether a claim is exclusive
    is_picked: ClassVar[bool] = False  # the cloud may give it to whoever `needs` one but names none
    marker_is_permanent: ClassVar[bool] = False  # it keeps its marker even after it has left the stack
    local: ClassVar[bool] = False  # it exists only in the state
    reference_attribute: ClassVar[str | None] = None  # what `get_resource` gives, if not the id
    exposes: ClassVar[Mapping[str, str | Attribute]] = {}  # attributes straight from the body: name -> doc
    # A field that the front end fills with the sorted names of the attributes that are asked of it, or "*".
    usage_field: ClassVar[str | None] = None
    # An attribute of an object that it refers to -> those of its own that change along with it.
    mirrors: ClassVar[Mapping[str, Sequence[str]]] = {}
    any_attribute: ClassVar[bool] = False  # attributes that are not declared read as null
    example: ClassVar[str] = ""  # properties, as YAML, for `hotplate types`

    attributes: ClassVar[dict[str, Attribute]] = {}
    setters: ClassVar[dict[str, tuple[str, ...]]] = {}
    readers: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__()
        cls.type_name = name
        cls.attributes = {"show": Attribute("Everything that is known about it.")}
        cls.setters, cls.readers = {}, {}
        for base in reversed(cls.__mro__):
            for key, entry in vars(base).get("exposes", {}).items():
                cls.attributes[key] = Attribute(entry, key=key) if isinstance(entry, str) else entry
            for method_name, method in vars(base).items():
                for role, detail in getattr(method, "roles", ()):
                    cls._register(role, detail, method_name, method.__doc__ or "")

    @classmethod
    def _register(cls, role: str, detail: Any, method: str, doc: str) -> None:
        if role == "sets":
            cls.setters[method] = detail
        elif role == "reads":
            cls.readers[detail] = method
        else:
            name, secret, from_inputs = detail
            cls.attributes[name] = Attribute(doc, secret, method=method, from_inputs=from_inputs)

    @classmethod
    def supports(cls, method: str) -> bool:
        """Whether the type has its own `suspend`, `snapshot` or the like."""
        return getattr(cls, method) is not getattr(Resource, method)

    # Planning. These do no I/O.

    def check(self) -> Iterable[Complaint]:
        """Rules that span fields. References may still be names here."""
        return ()

    def read_field(self, field: Field, live: L) -> Any:
        """A field's present value, or UNSET if the object does not tell."""
        if method := self.readers.get(field.name):
            return getattr(self, method)(live)
        return live.found.get(field.wire, UNSET) if field.wire and field.readable else UNSET

    def effect(self, diff: Diff, live: L) -> Effect:
        """What this change takes, where that depends on more than the field. NONE ignores it."""
        return diff.effect

    def forced_replacement(self) -> str | None:
        """Why every apply must replace it, if so."""
        return None

    def health(self, live: L) -> Health:
        return Health()

    def status(self, live: L) -> str:
        """One word for `hotplate show`."""
        return str(live.found.get("status") or "ready")

    @property
    def is_in_other_domain(self) -> bool:
        """Whether its bare name means another object first, as for a user of another domain."""
        return False

    def outage(self, live: L) -> str | None:
        """Why it does not serve, where someone may have meant that. It is drift, but no apply mends it."""
        return None

    def implied(self, peers: Peers) -> Json:
        """Values for undeclared fields that a new object would inherit from those that it refers to."""
        return {}

    def hidden_diffs(self, live: L) -> Iterable[Diff]:
        """Differences that no field shows, such as in a helper object. `update` gets them with the rest."""
        return ()

    def loss(self, live: L, successor: Any) -> str | None:
        """What cannot be made again if the object goes. `successor` is its replacement's inputs, or None."""
        return self.holds

    def loss_by_update(self, live: L, diffs: Mapping[str, Diff]) -> str | None:
        return "its disk" if any(diff.effect is Effect.REBUILD for diff in diffs.values()) else None

    def makes_secret(self) -> bool:
        """Whether its record will hold a secret that no input gave."""
        return False

    def snapshot_is_whole(self, live: L) -> bool:
        """Whether `snapshot` keeps all that deleting it would lose."""
        return True

    def predicted_id(self) -> Any:
        """The id that a create will give, where the inputs decide it. May be Unknown."""
        return None

    def identity(self) -> Hashable:
        """What tells it from others of its type when it is known by name alone."""
        return self.raw.get("name")

    def claims(self) -> Iterable[Claim]:
        """What it needs for itself alone. Whoever holds one of these now must let go first."""
        for field in self.fields.values():
            if field.unique and self.raw.get(field.name) is not None:
                yield (self.type_name, field.name, self.raw[field.name])

    def holdings(self, live: L) -> Iterable[Claim]:
        """The claims that the existing object holds, if it has more than its inputs say."""
        return self.claims()

    def uses(self, live: L) -> Iterable[str]:
        """The ids of objects that cannot be deleted while this one stays as it is."""
        ids: list[str] = []
        map_references(type(self), self.raw, lambda kind, value, path: ids.append(value))
        return ids

    def known_as(self, live: L) -> Iterable[str]:
        """The words by which others' `uses` mean this object."""
        return (live.id,)

    def also_deletes(self, live: L) -> Iterable[str]:
        """The ids of other objects that the cloud deletes with this one."""
        return ()

    def blocked_by_broken(self, live: L) -> str | None:
        """The id of an object that, while broken, does not let this one go except by being deleted."""
        return None

    def can_release(self, live: L, claim: Claim) -> bool:
        """Whether `release` can give up a holding, or a `use_of(id)`, without being deleted."""
        return False

    def can_set_aside(self, live: L, claim: Claim) -> bool:
        """Whether `release` can give up early what an update would give up, so that two objects can swap."""
        field = self.fields.get(str(claim[1])) if claim[0] == self.type_name else None
        return field is not None and field.effect is Effect.UPDATE

    def ended_by_update(self, live: L, diffs: Mapping[str, Diff]) -> Mapping[str, bool]:
        """Words in others' `uses` that this update ends, each with whether it can be used again afterwards."""
        return {}

    def links(self, own_id: Any) -> Iterable[tuple[str, Tie]]:
        """The ties that it declares and that another resource could declare instead, each with its field.

        A link that passes from one resource to another is not undone in between, so whoever declares
        one must be able to take it over.
        """
        return ()

    def provides(self) -> Iterable[Claim]:
        """Keys for order that references do not show: it comes before whatever `needs` one of them."""
        return ()

    def needs(self) -> Iterable[Claim]:
        return ()

    def picks(self) -> Iterable[Claim]:
        """The `needs` for which it names no provider, so that the cloud chooses one."""
        return ()

    def quota(self, live: L) -> Mapping[str, int]:
        """What a new object takes from the project's quotas, such as {"compute.cores": 2}."""
        return {}

    # Reading

    @classmethod
    async def read_all(cls, lives: Sequence[L]) -> None:
        """Set each `body`, in bulk. All share a target. None means that the object is surely gone."""
        raise NotImplementedError

    async def refresh(self, live: L) -> None:
        await self.read_all([live])

    @classmethod
    def is_markable(cls) -> bool:
        """Whether its objects carry the marker, so that `scan` finds them."""
        return False

    @classmethod
    def marker_of(cls, body: Json) -> Marker | None:
        """The marker that an object carries, of whichever stack."""
        return None

    @classmethod
    async def scan(cls, target: Any, stack_hash: str) -> list[Marked]:
        """Every object that carries this stack's marker. Empty for a type that cannot be marked."""
        return []

    async def locate(self, live: L) -> None:
        """A create may have been sent: set `id` and `body` if it made an object."""
        assert live.marker
        for marked in await self.scan(live.target, live.marker.stack):
            if marked.marker.token == live.marker.token and not marked.marker.part:
                live.id = marked.id
                await self.refresh(live)

    async def find(self, live: L) -> None:
        """Set `id` and `body` if an object with this identity exists. Several is an InputError."""
        raise NotImplementedError

    async def take_from_heat(self, live: L, origin: HeatOrigin) -> None:
        """Put in `memo` what a create of ours would have. It must not write; `write_marker` follows later."""

    async def preflight(self, live: L, diffs: Mapping[str, Diff] | None) -> None:
        """Raise if the create (`diffs` is None) or the update cannot work. Runs before any write."""

    async def preflight_delete(self, live: L) -> None:
        """Raise if the object cannot be deleted. Runs before any write."""

    async def read_attribute(self, live: L, name: str) -> Any:
        declared = self.attributes.get(name)
        if declared is None:
            return None
        if declared.method:
            read: Callable[[L], Awaitable[Any]] = getattr(self, declared.method)
            return await read(live)
        shown = self.show(live)
        return shown.get(declared.key) if declared.key else shown

    def show(self, live: L) -> Json:
        """The body without our marker."""
        return live.found

    # Writing

    async def prepare(self, live: L) -> None:
        """Put in `memo` what `locate` will need. It is journalled with the intent, before `create`."""

    async def create(self, live: L) -> None:
        """Send the request, with the marker inside it, and set `id` and `body`. Do not wait."""
        raise NotImplementedError

    async def wait_until_ready(self, live: L) -> None:
        """Wait until a new or UNFINISHED object is usable, finishing what was begun. Raise if it fails."""

    async def update(self, live: L, diffs: Mapping[str, Diff]) -> None:
        rest = dict(diffs)
        calls = []
        for method, names in self.setters.items():
            if taken := {name: rest.pop(name) for name in names if name in rest}:
                calls.append((getattr(self, method), taken if len(names) > 1 else taken[names[0]]))
        if rest:
            await self.update_fields(live, rest)
        for setter, argument in calls:
            await setter(live, argument)

    async def update_fields(self, live: L, diffs: Mapping[str, Diff]) -> None:
        """Change the fields that have no setter of their own."""
        raise NotImplementedError(f"{self.type_name} cannot change {', '.join(diffs)}")

    async def release(self, live: L, claims: set[Claim]) -> None:
        """Let go of what `can_release` or `can_set_aside` allowed. The engine reads the object again afterwards."""
        assert live.marker
        aside = {str(claim[1]): f"moving-{live.marker.token}" for claim in claims}
        diffs = {name: Diff(name, self.raw[name], value) for name, value in aside.items()}
        await type(self)({**self.raw, **aside}).update(live, diffs)

    async def switch_over(self, live: L) -> None:
        """For a part: start to take traffic, now that its own parts are there."""
        raise NotImplementedError

    async def try_create(self, old: L) -> None:
        """Raise if the create cannot work, while `old`, which has to be deleted first, is still there."""

    async def delete(self, live: L) -> None:
        """Delete it and wait until it is gone. Gone already is fine."""
        raise NotImplementedError

    async def delete_helpers(self, live: L) -> None:
        """Remove helper objects, once the object is gone or if it never came to be."""

    async def write_marker(self, live: L) -> None:
        """Make the object carry `live.marker`, or no marker if that is None. `warn` if it cannot."""

    def replacement_inputs(self, old: L) -> "Resource[L]":
        """The inputs for the replacement of a named object, with whatever carries over from it.

        `self` has only what was declared. Defaults fill in what is still missing afterwards.
        """
        return self

    async def snapshot(self, live: L) -> None:
        """Keep a copy of its data, for `deletion_policy: Snapshot`."""
        raise NotImplementedError

    async def suspend(self, live: L) -> None:
        raise NotImplementedError

    async def resume(self, live: L) -> None:
        raise NotImplementedError

    def is_suspended(self, live: L) -> bool:
        return False


AnyResource = Resource[Any]

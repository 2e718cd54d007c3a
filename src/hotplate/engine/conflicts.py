"""Which objects leave, and which of them are in the way of what is coming.

Old and new coexist unless they claim the same thing. Then the holder lets go if it can, and is
deleted first if it cannot. That spreads to whatever uses it.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import field

from hotplate.model.abilities import Connected, Exclusive, Ordered
from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, Problem, Refused
from hotplate.model.graph import SEPARATOR, Ownership
from hotplate.model.live import Claim, Condition, use_of
from hotplate.model.plan import Action, Order
from hotplate.model.records import Phase, Policy, TargetKey
from hotplate.model.values import UNKNOWN, NotKnownYet, leaves
from .decision import Decision, as_far_as_known, recorded_target
from .handovers import Handovers
from .planner import Planner
from .tracker import Tracked


@dataclass
class Release:
    claims: set[Claim] = field(default_factory=set)
    takers: set[str] = field(default_factory=set)  # the addresses for whose sake


class Conflicts:
    def __init__(self, planner: Planner, goes_first: Callable[[str], bool] = lambda address: False) -> None:
        """`goes_first` tells the addresses for which the user has asked to delete before creating."""
        self._planner, self._goes_first = planner, goes_first
        self.leaving = _leaving(planner)
        self.early: dict[Tracked, set[str]] = {}  # deleted before the creates at these addresses
        self.releases: dict[Tracked, Release] = defaultdict(Release)
        self.blockers: dict[Tracked, set[Tracked]] = defaultdict(set)  # must be deleted or let go before it
        # A taker, and an address that gives something up as it is updated.
        self.yields: dict[tuple[str, Tracked], set[Claim]] = defaultdict(set)
        # An address that is put right again, and those that it goes after.
        self.resumes: dict[str, set[str]] = defaultdict(set)
        self.goes_after: dict[Tracked, Tracked] = {}
        self.postponed: set[str] = set()  # their order hangs on a value that is not known yet
        self.forced: dict[str, str] = {}  # must be replaced too, so the plan has to be made again
        self.users: dict[str, list[Tracked]] = defaultdict(list)
        self._by_id: dict[str, Tracked] = {}
        self._holders: dict[tuple[TargetKey, Claim], list[Tracked]] = defaultdict(list)
        changing = [decision for decision in planner.changing if decision.wanted]
        self.handovers: Handovers | None = None
        if not changing and not self.leaving:
            return
        self.handovers = Handovers(planner, self.leaving)
        self._index()
        self._refuse_double_claims()
        for decision in changing:
            self._make_room(decision)
            self._clear_the_way(decision)
        self._break_swaps()
        self._free_the_held(changing)
        self._withdraw_the_picked(changing)
        self._spread()
        if self._follow_the_broken():
            self._spread()
        self._refuse_hidden_losses()
        self._warn_the_heirs()
        for decision in changing:
            self._name_order(decision)

    def heirs(self, tracked: Tracked) -> set[str]:
        return self.handovers.heirs.get(tracked, set()) if self.handovers else set()

    def is_handed_over(self, tracked: Tracked) -> bool:
        """Whether it is a link that stays in the cloud, as another resource's."""
        return bool(self.handovers and tracked in self.handovers.whole) and tracked not in self.early

    def _index(self) -> None:
        for tracked in self._planner.tracker.all_objects():
            if tracked.exists and not tracked.record.external:
                if tracked.resource.kind:
                    self._by_id[tracked.live.id] = tracked
                for claim in tracked.holdings():
                    self._holders[tracked.record.target, claim].append(tracked)
                for word in tracked.uses():
                    self.users[word].append(tracked)

    def _users(self, word: str, used: Tracked) -> list[Tracked]:
        """An id in another target is only data, and a name there means another object."""
        return [user for user in self.users.get(word, ()) if user.record.target == used.record.target]

    def _refuse_double_claims(self) -> None:
        first: dict[tuple[TargetKey, Claim], Decision] = {}
        for decision in self._planner.decisions:
            if (
                not decision.wanted
                or decision.node.ownership is not Ownership.OWNED
                or decision.node.external_id
            ):
                continue
            if decision.node.type.claims_may_repeat:
                continue
            for claim in as_far_as_known(Exclusive.of(decision.wanted.resource).claims):
                other = first.setdefault((decision.node.target, claim), decision)
                if other is not decision and (other.action or decision.action) and not _is_vague(claim):
                    what = claim[1] if claim[0] == decision.node.type.type_name else claim[0]
                    message = f"it asks for the same {what} as {other.address}, and only one can have it"
                    decision.errors.append(
                        InputError(Problem(message, decision.node.locate(()), decision.address))
                    )
                    break

    def _make_room(self, decision: Decision) -> None:
        assert decision.wanted
        old = decision.old
        claims: list[Claim] = []
        try:
            claims.extend(Exclusive.of(decision.wanted.resource).claims())
            complete = True
        except NotKnownYet:
            complete = False
        if old:
            held = old.holdings() if decision.predecessor else []
            contested = any(claim in held for claim in claims)
            maybe = bool(held) and (not complete or any(_may_match(claim, held) for claim in claims))
            if (contested and decision.conditional) or (maybe and (decision.conditional or not contested)):
                self.postponed.add(decision.address)
                return
            # One that never worked only takes up quota.
            failed = old.record.phase is not Phase.READY and old.condition is Condition.BROKEN
            is_asked_for = self._goes_first(decision.address)
            if not decision.conditional and (failed or is_asked_for or self._is_held_in_place(old)):
                self._delete_first(old, {decision.address})
        for other in self._planner.tracker.objects.get(decision.address, ()):
            never_worked = other.exists and not other.record.current and not other.was_usable
            if never_worked and other in self.leaving:  # or each retry would add one
                self._delete_first(other, {decision.address})
        for claim in claims:
            for holder in self._holders.get((recorded_target(decision.node), claim), ()):
                if decision.address in self.heirs(holder):
                    continue
                if holder is decision.keep or holder in self.early:
                    if holder in self.early:
                        self.early[holder].add(decision.address)
                elif holder.can_release(claim):
                    self._release(holder, claim, {decision.address})
                elif self._surely_leaves(holder):
                    self._delete_first(holder, {decision.address})
                elif self._has_by_chance(holder, claim):
                    self._release(holder, claim, {decision.address})
                    self.resumes[holder.record.address].add(decision.address)
                else:
                    self.yields[decision.address, holder].add(claim)

    def _has_by_chance(self, holder: Tracked, claim: Claim) -> bool:
        """Whether it stays and would keep something, such as an address, that it does not ask for."""
        other = self._decision_for(holder)
        if not (other and other.wanted and other.keep) or other.spared:
            return False
        asks = [
            each
            for each in as_far_as_known(Exclusive.of(other.wanted.resource).claims)
            if each[0] == claim[0]
        ]
        return not asks and holder.can_set_aside(claim)

    def _clear_the_way(self, decision: Decision) -> None:
        """An update that ends something, such as a router's gateway, comes after those that use it."""
        assert decision.wanted
        if not (decision.keep and decision.diffs):
            return
        for word, comes_back in (
            Connected.of(decision.wanted.resource).ended_by_update(decision.keep.live, decision.diffs).items()
        ):
            for user in self._users(word, decision.keep):
                other = self._decision_for(user)
                if comes_back or not other or other.action or self.heirs(user):
                    self._evict(user, word, {decision.address}, f"{decision.address} cannot change under it")
                else:
                    message = f"this change takes away what {other.address} needs, which is to stay as it is"
                    hint = f"change or remove {other.address} in the same apply"
                    problem = Problem(message, decision.node.locate(()), decision.address, hint)
                    decision.errors.append(Refused(problem))

    def _break_swaps(self) -> None:
        """Where updates wait for each other's values in a ring, the holders first set them aside."""
        waits_for = defaultdict(set)
        for taker, holder in self.yields:
            waits_for[taker].add(holder.record.address)
        for (taker, holder), claims in list(self.yields.items()):
            reached, pending = set[str](), [holder.record.address]
            while pending and taker not in reached:
                pending += (new := waits_for[pending.pop()] - reached)
                reached |= new
            if taker in reached and all(holder.can_set_aside(c) for c in claims):
                del self.yields[taker, holder]
                waits_for[taker].discard(holder.record.address)
                for claim in claims:
                    self._release(holder, claim, {taker})

    def _warn_the_heirs(self) -> None:
        """A link that has to be undone after all is made again by its heir, which saw it in place."""
        for tracked in [*self.early, *self.releases]:
            takers = self.early[tracked] if tracked in self.early else self.releases[tracked].takers
            for heir in self.heirs(tracked):
                if isinstance(item := self._planner.items[heir], Decision) and item.keep:
                    item.disturb(_disconnected(takers))
                self.resumes[heir] |= takers
                takers.add(heir)

    def _is_held_in_place(self, old: Tracked) -> bool:
        """Whether something uses it without naming it, as a port does a subnet, and so will never move on."""
        if not old.resource.busy_while_used or old.loss() or old.policy is not Policy.DELETE:
            return False
        users = (user for word in old.known_as() for user in self._users(word, old))
        return any(not self._moves_on(user, old) for user in users if user is not old)

    def _moves_on(self, user: Tracked, old: Tracked) -> bool:
        decision = self._decision_for(user)
        if decision is None or self.heirs(user) or not decision.is_beside(user):
            return True
        if decision.old is user and decision.diffs and not old.resource.is_picked:
            return True  # as a pool does, which names only the listener of its balancer
        used = user.uses()
        return any(leaf in used for diff in decision.diffs.values() for leaf in leaves(diff.before))

    def _free_the_held(self, changing: list[Decision]) -> None:
        """The same for one that was renamed, or that an earlier run replaced and could not delete."""
        created = defaultdict(set)
        for decision in changing:
            if decision.action is Action.CREATE:
                created[decision.node.type.type_name].add(decision.address)
        for tracked in self.leaving:
            address = tracked.record.address
            renamed = set() if tracked.resource.is_picked else created[tracked.record.type]
            takers = {address} if address in self._planner.items else renamed
            if (
                takers
                and tracked.exists
                and not self._decision_for(tracked)
                and self._is_held_in_place(tracked)
            ):
                self._delete_first(tracked, set(takers))

    def _withdraw_the_picked(self, changing: list[Decision]) -> None:
        """A subnet that leaves goes first if a port would otherwise stay on it, or be given it."""
        going = [t for t in self.leaving if t.resource.is_picked and t.exists and t.policy is Policy.DELETE]
        pickers, givers = defaultdict(set), defaultdict(set)
        for decision in changing if going else ():
            assert decision.wanted
            if not decision.keep or decision.is_rewired:
                for key in as_far_as_known(Ordered.of(decision.wanted.resource).picks):
                    pickers[key].add(decision.address)
            if decision.action is Action.CREATE and decision.node.type.is_picked:
                for key in as_far_as_known(Ordered.of(decision.wanted.resource).provides):
                    givers[key].add(decision.address)
        for tracked in filter(self._surely_leaves, going):
            keys = list(Ordered.of(tracked.resource).provides())
            takers = {address for key in keys for address in pickers[key]}
            if takers or self._is_held_in_place(tracked):
                self._delete_first(tracked, takers | {address for key in keys for address in givers[key]})

    def _follow_the_broken(self) -> bool:
        """Says whether that made any more early."""
        count = len(self.early)
        for tracked in self.leaving:
            owner = (
                self._by_id.get(Connected.of(tracked.resource).blocked_by_broken(tracked.live) or "")
                if tracked.exists
                else None
            )
            if owner and self._surely_leaves(owner) and owner.condition is Condition.BROKEN:
                self.goes_after[tracked] = owner
                if tracked in self.early:
                    self._delete_first(owner, self.early[tracked])
        return len(self.early) > count

    def _refuse_hidden_losses(self) -> None:
        """What is meant to stay must not be deleted along with something else."""

        def stays(tracked: Tracked) -> bool:
            return tracked not in self.leaving or tracked.policy is Policy.RETAIN

        for tracked in self.leaving:
            if not tracked.exists or stays(tracked):
                continue
            resource, live = tracked.resource, tracked.live
            lost = [
                self._by_id[other]
                for other in Connected.of(resource).also_deletes(live)
                if other in self._by_id and self._by_id[other] not in self.users.get(live.id, ())
            ]
            hint = "first apply, by itself, a change that keeps it, such as delete_on_termination: false"
            if resource.busy_while_used and not any(map(stays, lost)):
                users = (user for user in self.users.get(live.id, ()) if user in self.leaving)
                lost = [user for user in users if not user.can_release(use_of(live.id))]
                hint = "give both deletion_policy Retain, or neither"
            for other in filter(stays, lost):
                message = f"it is to be deleted, but {other.record.address} is to stay and cannot without it"
                self._planner.errors.append(
                    Refused(Problem(message, address=tracked.record.address, hint=hint))
                )

    def _decision_for(self, tracked: Tracked) -> Decision | None:
        item = self._planner.items.get(tracked.record.address)
        return item if isinstance(item, Decision) and tracked in (item.keep, item.old) else None

    def _surely_leaves(self, tracked: Tracked) -> bool:
        decision = self._decision_for(tracked)
        return tracked in self.leaving and not (decision and decision.conditional)

    def _release(self, holder: Tracked, claim: Claim, takers: set[str]) -> None:
        self.releases[holder].claims.add(claim)
        self.releases[holder].takers |= takers
        for word in Exclusive.of(holder.resource).ended_by_release(holder.live, claim):
            for user in self._users(word, holder):
                self._evict(user, word, takers, f"{holder.record.address} gives up what it rests on")
        decision = self._decision_for(holder)
        if decision and holder is decision.keep:
            decision.uncertain = True
            decision.action = decision.action or Action.UPDATE
            if not decision.diffs:
                decision.reason = _disconnected(takers)

    def _delete_first(self, tracked: Tracked, takers: set[str]) -> None:
        if tracked.policy is Policy.RETAIN:
            message = f"it is in the way of {', '.join(sorted(takers))}, but its deletion_policy is Retain"
            hint = "change the value that they share, or give it deletion_policy Delete"
            self._planner.errors.append(Refused(Problem(message, address=tracked.record.address, hint=hint)))
        self.early.setdefault(tracked, set()).update(takers)

    def _spread(self) -> None:
        pending = list(self.early)
        while pending:
            tracked = pending.pop()
            if not tracked.resource.busy_while_used:
                continue
            takers = self.early[tracked]
            for word in tracked.known_as():
                for user in self._users(word, tracked):
                    if user is tracked:
                        continue
                    self.blockers[tracked].add(user)
                    why = f"it uses {tracked.record.address}, which must be deleted first"
                    if user not in self.early and self._evict(user, word, takers, why):
                        pending.append(user)

    def _evict(self, user: Tracked, word: str, takers: set[str], why: str) -> bool:
        """Have it stop using something before the takers' steps. Says whether it is deleted for that."""
        if user not in self.early and user.can_release(use_of(word)):
            self._release(user, use_of(word), takers)
        elif self._surely_leaves(user):
            self._delete_first(user, takers)
            self.postponed.discard(user.record.address)
            return True
        else:
            self.forced[user.record.address] = why
        return False

    def _name_order(self, decision: Decision) -> None:
        if old := decision.old:
            if old in self.early or decision.address in self.postponed:
                decision.order = Order.DELETE_FIRST
            elif old in self.releases:
                decision.order = Order.RELEASE_FIRST


def _leaving(planner: Planner) -> dict[Tracked, None]:
    """Every object that no decision keeps, outside the scopes that cannot say yet. An ordered set."""
    undecided = {address for address, item in planner.items.items() if item.errors} | set(planner.deferred)
    prefixes = tuple(address + SEPARATOR for address in undecided)
    undecided |= planner.assumptions.spared
    undecided |= {tracked.record.address for tracked in planner.unclaimed}
    kept = {decision.keep for decision in planner.decisions}
    return dict.fromkeys(
        tracked
        for tracked in planner.tracker.all_objects()
        if tracked not in kept
        and tracked.record.address not in undecided
        and not tracked.record.address.startswith(prefixes)
    )


def _disconnected(takers: set[str]) -> str:
    return f"it is disconnected while {', '.join(sorted(takers)) or 'what it is on'} is replaced"


def _is_vague(claim: Claim) -> bool:
    return any(leaf == UNKNOWN for leaf in leaves(claim))


def _may_match(claim: Claim, held: list[Claim]) -> bool:
    return _is_vague(claim) and any(
        len(other) == len(claim)
        and all(ours == theirs or _is_vague((ours,)) for ours, theirs in zip(claim, other, strict=True))
        for other in held
    )

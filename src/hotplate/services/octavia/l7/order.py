"""The order of a listener's policies.

Octavia takes a position as the place to insert at, and moves the others. Policies that are made side
by side would end up in any order, so after each change all that declare a position are put in theirs.
"""

from collections.abc import Iterator, Mapping, Sequence

from hotplate.cloud import Cloud
from hotplate.services.octavia import L7_POLICIES


async def order_of(cloud: Cloud, listener: str) -> list[str]:
    """The ids of its policies, the first first."""
    policies = await L7_POLICIES.list(cloud, {"listener_id": listener})
    own = (body for body in policies if body["listener_id"] == listener)
    return [body["id"] for body in sorted(own, key=lambda body: body["position"])]


def arranged(order: Sequence[str], positions: Mapping[str, int]) -> list[str]:
    """Each as near to its position as there are policies for, so that 10, 20 and 30 give an order too."""
    result = [policy for policy in order if policy not in positions]
    earliest = 0
    for policy in sorted((policy for policy in order if policy in positions), key=positions.__getitem__):
        index = min(max(positions[policy] - 1, earliest), len(result))
        result.insert(index, policy)
        earliest = index + 1
    return result


def moves(order: Sequence[str], positions: Mapping[str, int]) -> Iterator[tuple[str, int]]:
    """Each policy to move, and where to. One with no position may be someone else's, and is never moved."""
    now, goal = list(order), arranged(order, positions)
    for index, due in enumerate(goal):
        while now[index] != due:
            # In the second case, one with a position is in the way, and belongs further on.
            policy = due if due in positions else now[index]
            place = index if policy == due else max(goal.index(policy), now.index(due))
            now.remove(policy)
            now.insert(place, policy)
            yield policy, place + 1

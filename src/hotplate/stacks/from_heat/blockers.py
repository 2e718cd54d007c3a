"""What is known to make a release fail half-way, or lose an object."""

from hotplate import engine
from hotplate.cloud import ApiError, Cloud
from hotplate.model.errors import InputError, Problem
from hotplate.model.markers import new_token
from hotplate.model.records import Policy
from hotplate.model.resource import AnyResource
from hotplate.model.tasks import gather
from hotplate.services.glance import IMAGE
from hotplate.services.nova import FLAVOR, KEY_PAIR
from .heat import HEAT, HeatStack

WAYS_OUT = {
    IMAGE.name: "for the time of the release, upload any small image under exactly that name",
    FLAVOR.name: "an administrator must make a flavor of that name; until then, keep Heat's stack",
    KEY_PAIR.name: "if it is a colleague's, they must release the stack",
}
# The hint of a blocker that nothing lifts.
NO_RELEASE = "use `openstack stack abandon` if the cloud allows it; or keep Heat's stack, and never delete it"


async def blockers(
    heat: HeatStack, theirs: engine.Tracker, ours: engine.Tracker, *, begun: bool
) -> list[Problem]:
    """`theirs` is Heat's stack as it is now, and `ours` the stack that adopted it."""
    problems = _statuses(heat, await heat.status(), begun)
    recorded = {tracked.live.id for tracked in ours.all_objects()}
    for tracked in theirs.all_objects():
        address, resource = tracked.record.address, tracked.resource
        if tracked.exists and not resource.local and tracked.live.id not in recorded:
            hint = "take it over with `hotplate import`, or remove it from Heat's stack"
            problems.append(
                Problem("Heat has it, but the adopting stack does not", address=address, hint=hint)
            )
        if resource.kind is KEY_PAIR:
            problems += await _key_pair(heat.cloud, tracked)
        if (why := _harm_of_an_update(resource)) and tracked.record.policy is not Policy.RETAIN:
            message = f"{why}, so it cannot be told to retain it"
            problems.append(Problem(message, address=address, hint=NO_RELEASE))
    for found in await gather(*(_references(heat.cloud, tracked) for tracked in theirs.all_objects())):
        problems += found
    return problems


def _statuses(heat: HeatStack, status: str, begun: bool) -> list[Problem]:
    if status.startswith("SUSPEND"):
        return [Problem(f"Heat's stack is {status}", hint=f"run `openstack stack resume {heat.name}` first")]
    if begun and status == "UPDATE_FAILED":
        return []  # an update that succeeds is the only way on, and the guard stops it from replacing
    hint = "an update would replace what has failed, so mend the stack in Heat first"
    found = [
        (None, "Heat's stack", status),
        *((r.address, "in Heat it", r.status) for r in heat.all_resources()),
    ]
    return [
        Problem(f"{subject} is {state}", address=address, hint=hint)
        for address, subject, state in found
        if not state.endswith("COMPLETE")
    ]


def _harm_of_an_update(resource: AnyResource) -> str | None:
    if resource.type_name.startswith("OS::Magnum::"):
        return "Heat fails on any update of this type"
    if resource.type_name in ("OS::Zaqar::Subscription", "OS::Zaqar::MistralTrigger"):
        return "Heat's update of this type fails, or overwrites the options that hold its trust and marker"
    if resource.type_name == "OS::Mistral::ExternalResource" and "UPDATE" in resource.raw.get("actions", {}):
        return "Heat would run its UPDATE workflow on any update"
    return None


async def _key_pair(cloud: Cloud, tracked: engine.Tracked) -> list[Problem]:
    address = tracked.record.address
    if not tracked.exists:
        message = f"you have no key pair '{tracked.live.id}', and Heat would look for it"
        return [Problem(message, address=address, hint=WAYS_OUT[KEY_PAIR.name])]
    if not tracked.record.inputs.get("public_key") and not await _takes_generated_keys(cloud):
        message = (
            "Heat generated this key pair, and on this cloud cannot update its stack without deleting it"
        )
        hint = (
            "an operator can set Heat's max_nova_api_microversion to 2.91; "
            "until then keep Heat's stack, and never update or delete it"
        )
        return [Problem(message, address=address, hint=hint)]
    return []


async def _takes_generated_keys(cloud: Cloud) -> bool:
    """Not once it uses Nova 2.92, which only Heat can tell. A preview validates, and makes nothing."""
    key = {"type": "OS::Nova::KeyPair", "properties": {"name": "preview"}}
    template = {"heat_template_version": "2013-05-23", "resources": {"key": key}}
    body = {"stack_name": f"preview-{new_token()}", "template": template}
    try:
        await cloud.once(
            "heat generates keys",
            lambda: HEAT.on(cloud).post("stacks/preview", json=body, repeatable=True),
        )
    except ApiError:
        return False
    return True


async def _references(cloud: Cloud, tracked: engine.Tracked) -> list[Problem]:
    """Heat checks each name again, even for an object that does not change."""
    referred = {field.refers.name: field.refers for field in tracked.resource.fields.values() if field.refers}
    problems = []
    for pin in tracked.record.pins:
        name, _, text = pin.partition(":")
        try:
            if name in referred:
                await cloud.once(("resolves", pin), lambda: referred[name].resolve(cloud, text))  # noqa: B023
        except InputError as error:
            message = f"Heat would check its {name} again: {error.problems[0].message}"
            problems.append(Problem(message, address=tracked.record.address, hint=WAYS_OUT.get(name)))
    return problems

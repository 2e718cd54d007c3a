"""Creating, updating and deleting stacks, and their actions. Whatever a plan can refuse is refused before the reply."""

import glob
import re
from dataclasses import asdict, replace

from starlette.responses import Response

from hotplate import Action, HotplateError, Outline, Refused, SignalUrls
from hotplate.model.values import reveal
from ..faces import face_of
from ..ledger import FAILED, IN_PROGRESS, Change, Entry, Operation, Taken
from ..ledger.entries import MOST_MINUTES, new_id
from ..options import ALLOWING_TAG
from ..web.calls import Call, Json, Refusal, missing, reply, route
from ..web.door import refusal_of
from ..wording import refuse_losses
from ..work import credentials, sinks
from ..work.actions import still_unhealthy
from ..work.statuses import ask_for, rollback_of, set_status
from . import previews
from .inputs import bundle_of, merged_environment, parameters_of, tags_of
from .places import NAME, STACK, Place, located, stack_url

TRUSTED_ACTION = re.compile(r"^[^#\n]*trust\+", re.MULTILINE)

CANCELS = ("cancel_update", "cancel_without_rollback")
ACTIONS = ("suspend", "resume", "check", *CANCELS)


def refuse_if_busy(entry: Entry) -> None:
    """A scaling is waited for, since nobody could have known of it."""
    if entry.deleted:
        raise missing("Stack", entry.name)
    if entry.state == IN_PROGRESS:
        message = f"Stack {entry.name} already has an action ({entry.action}) in progress."
        raise Refusal(409, message, "ActionInProgress")


def allows_loss(call: Call, tags: list[str]) -> bool:
    return call.service.options.allow_data_loss or ALLOWING_TAG in tags


def begin(place: Place, action: str, **details: object) -> Operation:
    caller, operation = place.call.caller, Operation(action, place.call.caller.token, details)
    with (
        credentials.providing(caller, place.entry, operation),
        place.call.service.ledger.changing(place.entry.id) as change,
    ):
        refuse_if_busy(change.entry)
        ask_for(change, operation)
    return operation


def _new_entry(call: Call) -> Entry:
    if not (name := call.field("stack_name", str)):
        raise Refusal(400, "No stack name specified")
    if not NAME.fullmatch(name) or name in ("detail", "preview"):
        rule = "it must start with a letter, and have at most 255 letters, digits and _ . -"
        raise Refusal(400, f"{name!r} cannot be the name of a stack: {rule}", "StackValidationFailed")
    if call.service.ledger.named(call.project, name):  # one that only the state has stops the plan
        _refuse_if_taken(call, name)
    return _with_settings(call, Entry(new_id(), call.project, name, call.caller.user_name))


def _refuse_if_taken(call: Call, name: str) -> None:
    if call.service.mirror.named(call.caller, name):
        raise Refusal(409, f"The Stack ({name}) already exists.", "StackExists")


def _with_settings(call: Call, entry: Entry) -> Entry:
    """Only a PATCH keeps what it leaves out."""
    kept = entry if call.method == "PATCH" else Entry("", "", "")
    tags, bundle, minutes = tags_of(call), bundle_of(call), call.number("timeout_mins")
    if minutes and minutes > MOST_MINUTES:
        raise Refusal(400, f"timeout_mins can be at most {MOST_MINUTES}")
    texts = bundle.texts()
    given = merged_environment((texts.get(name, "") for name in bundle.environment_names), {})["event_sinks"]
    return replace(
        entry,
        sinks=sinks.checked(given) if given else kept.sinks,
        tags=kept.tags if tags is None else tags,
        minutes=minutes or entry.minutes,
        rolls_back=not call.flag("disable_rollback", not entry.rolls_back),
    )


def _signal_urls(call: Call, entry: Entry) -> SignalUrls:
    return SignalUrls(f"{call.origin}/v1/signal/{entry.id}", stack_url(call, entry))


def _planned(call: Call, entry: Entry, unhealthy: list[str]) -> Outline:
    bundle, stack, urls = bundle_of(call), Place(call, entry).stack, _signal_urls(call, entry)
    try:
        replaced = list(map(glob.escape, unhealthy))
        return stack.preview(bundle, parameters=parameters_of(call), replace=replaced, signal_urls=urls)
    except HotplateError as error:
        if call.method == "POST":
            _refuse_if_taken(call, entry.name)
        raise refusal_of(error, bundle.texts()) from None


def _refuse_trusts_that_cannot_be_checked(call: Call, outline: Outline) -> None:
    """Such an alarm would never scale anything, and nobody would be told."""
    if call.service.is_operator or not credentials.is_needed_by(outline):
        return
    known = (value for part in outline.parts.values() for value in reveal(dict(part.properties)).values())
    if any(map(TRUSTED_ACTION.search, [*bundle_of(call).texts().values(), *map(str, known)])):
        why = "this server's login lacks the role service, without which it cannot check the token of a trust+ action"
        raise Refusal(400, f"{why}: give the alarm the policy's alarm_url", "StackValidationFailed")


def _applying(
    call: Call, action: str, wanted: Entry, outline: Outline, tags: list[str], unhealthy: list[str]
) -> Operation:
    """`tags` are those that decide whether it may erase data."""
    assert outline.plan
    if not (consent := allows_loss(call, tags)):
        refuse_losses(outline.plan.changes, wanted.unhealthy)
    _refuse_trusts_that_cannot_be_checked(call, outline)
    made = [each.address for each in outline.plan.changes if each.action is Action.CREATE]
    unopened = [at for at in outline.plan.deferred if outline.parts[at].status == "absent"]
    ready = (part for part in outline.parts.values() if part.status == "ready")
    details = {
        "allows_loss": consent,
        "tags": wanted.tags,
        "made": made + unopened,
        "replace": unhealthy,
        "pause_before": [part.address for part in ready if "pre-update" in part.hooks],
        "signal_urls": vars(_signal_urls(call, wanted)),
    }
    return Operation(action, call.caller.token, details)


def _ask_to_apply(call: Call, change: Change, wanted: Entry, outline: Outline, operation: Operation) -> None:
    entry = change.entry
    operation.details["earlier_tags"] = entry.tags
    entry.tags, entry.minutes, entry.rolls_back = wanted.tags, wanted.minutes, wanted.rolls_back
    entry.sinks, entry.sinks_since = wanted.sinks, entry.sinks_since if entry.sinks else operation.asked
    entry.face = face_of(outline.top)
    change.inputs[operation.id] = {"bundle": asdict(bundle_of(call)), "parameters": parameters_of(call)}
    ask_for(change, operation)


@route("POST", "/stacks", plans=True)
def create(call: Call) -> Response:
    entry, service = _new_entry(call), call.service
    outline = _planned(call, entry, [])
    operation = _applying(call, "CREATE", entry, outline, entry.tags, [])
    with credentials.providing(call.caller, entry, operation, has_policy=credentials.is_needed_by(outline)):
        try:
            with service.ledger.adding(entry, service.options.max_stacks) as change:
                _ask_to_apply(call, change, entry, outline, operation)
        except Taken as error:
            raise Refusal(409, str(error), "StackExists") from None
        except Refused as error:
            raise Refusal(400, str(error), "RequestLimitExceeded") from None
    if any(part.inside for part in outline.parts.values()):
        service.mirror.nested(entry, outline)
    url = stack_url(call, entry)
    return reply({"stack": {"id": entry.id, "links": [{"rel": "self", "href": url}]}}, 201, {"Location": url})


@route("POST", "/stacks/preview", plans=True)
def preview(call: Call) -> Json:
    entry = _new_entry(call)
    outline = _planned(call, entry, [])
    return {"stack": previews.of_create(call, entry, outline)}


@route("PUT PATCH", STACK, plans=True)
def update(call: Call) -> Response:
    place = located(call).whole()
    refuse_if_busy(place.entry)
    if place.entry.action == "SUSPEND":
        raise Refusal(400, "Updating a stack when it is suspended is not supported.", "NotSupported")
    wanted, unhealthy = _with_settings(call, place.entry), still_unhealthy(place.stack, place.entry)
    outline = _planned(call, place.entry, unhealthy)
    deciding = place.entry.tags if tags_of(call) is None else wanted.tags
    operation = _applying(call, "UPDATE", wanted, outline, deciding, unhealthy)
    with (
        credentials.providing(call.caller, wanted, operation, has_policy=credentials.is_needed_by(outline)),
        call.service.ledger.changing(wanted.id) as change,
    ):
        refuse_if_busy(change.entry)
        _ask_to_apply(call, change, wanted, outline, operation)
    call.service.mirror.nested(wanted, outline)
    return reply({}, 202)


@route("PUT PATCH", STACK + "/preview", plans=True)
def preview_update(call: Call) -> Json:
    place = located(call).whole()
    outline = _planned(call, place.entry, still_unhealthy(place.stack, place.entry))
    return {"resource_changes": previews.of_update(place, outline)}


@route("DELETE", STACK, plans=True)
def delete(call: Call) -> Response:
    """It takes the place of whatever is under way."""
    place = located(call).whole()
    if place.is_stored and not any(each.action == "DELETE" for each in place.entry.operations):
        place.stack.plan_destroy()
    with call.service.ledger.changing(place.entry.id) as change:
        entry = change.entry
        if not (entry.deleted or any(each.action == "DELETE" for each in entry.operations)):
            _replace_operations(change, Operation("DELETE", call.caller.token))
    return reply(None, 204)


def _replace_operations(change: Change, operation: Operation) -> None:
    change.entry.operations = []
    ask_for(change, operation)


@route("POST", STACK + "/actions")
def act(call: Call) -> None:
    place = located(call).whole()
    if len(call.body) != 1 or (action := next(iter(call.body))) not in ACTIONS:
        raise Refusal(400, f"the body must have exactly one of the actions {', '.join(ACTIONS)}")
    if action not in CANCELS:
        begin(place, action.upper())
        return
    with call.service.ledger.changing(place.entry.id) as change:
        entry, goes_back = change.entry, action == "cancel_update"
        operation = entry.operations[-1] if entry.operations else None
        if not operation or operation.action not in ("UPDATE", *["CREATE"] * (not goes_back)):
            raise Refusal(
                400, f"Cancelling update when stack is {entry.status} is not supported.", "NotSupported"
            )
        if len(entry.operations) > 1:  # it has not begun
            entry.operations.pop()
            entry.tags = operation.details["earlier_tags"]
            set_status(change, operation.action, FAILED, f"Stack {operation.action} cancelled")
        elif goes_back:
            _replace_operations(change, rollback_of(operation, call.caller.token))
        else:
            operation.is_cancelled, operation.is_paused, change.wakes = True, False, True


@route("DELETE", STACK + "/abandon")
@route("GET", STACK + "/export")
def abandon(call: Call) -> None:
    message = "abandon and export are not supported: use deletion_policy Retain, or `hotplate state export`"
    raise Refusal(400, message, "NotSupported")

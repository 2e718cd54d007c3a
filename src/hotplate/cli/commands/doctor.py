import sys
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import hotplate
from .. import options
from ..groups import root
from ..terminal import Terminal

NAMED_AT_MOST = 8


@root.add("hotplate doctor --os-cloud sandbox", "hotplate doctor -t web.yaml --json")
@options.template(help="Also say whether this template can run here.")
@options.inputs
@options.os_cloud
@options.state
def doctor_command(terminal: Terminal, template: str | None, **given: Any) -> int:
    """Check the login, the cloud's services and the state.

    It only reads, and prints no secret. It exits 1 if the login or the state fails, or the template cannot run.
    """
    found = hotplate.doctor(template, **given)
    terminal.say("Hotplate {hotplate}, on Python {python} ({system})".format_map(found.software))
    _login(terminal, found)
    if not found.login.problem:
        _state(terminal, found)
        _services(terminal, found)
        _lacks(terminal, found)
    notices = [*found.notices, *(found.template.notices if found.template else ())]
    if notices or found.template:
        terminal.say()
    terminal.notices(dict.fromkeys(notices))
    if found.template and found.template.runs:
        terminal.say((f"{template} can run here.", "green"))
    elif found.template:
        terminal.say((f"{template} cannot run here.", "alarm"))
    terminal.errors(dict.fromkeys(found.problems))
    terminal.summary(found.to_json())
    return 0 if found.ok else hotplate.OperationError.exit_code


def _line(terminal: Terminal, label: str, text: str) -> None:
    terminal.say((f"{label:<13}", "bold"), text)


def _login(terminal: Terminal, found: "hotplate.Checkup") -> None:
    login = found.login
    sources = [f"cloud '{login.cloud}', named by {login.named_by}"] if login.cloud else []
    sources += [f"in {' and '.join(login.files)}"] if login.files else []
    if login.variables:
        sources.append(("outranked by " if login.cloud else "") + ", ".join(login.variables))
    terminal.say()
    _line(terminal, "Settings", ", ".join(sources) or "none")
    if login.problem:
        _line(terminal, "Login", "failed")
        return
    _line(
        terminal,
        "Login",
        f"{login.user} in {login.project} ({login.project_id}), as {', '.join(login.roles)}",
    )
    _line(terminal, "Endpoints", login.interface + (f", in {login.region}" if login.region else ""))
    if login.certificates:
        _line(terminal, "Authorities", login.certificates)
    for proxy in sorted({service.proxy for service in found.services if service.proxy}):
        names = [service.name for service in found.services if service.proxy == proxy]
        _line(terminal, "Proxy", f"{proxy}, for {', '.join(names)}")


def _state(terminal: Terminal, found: "hotplate.Checkup") -> None:
    if state := found.state:
        count = f"can be read, and has {state.stacks} stack{'s' * (state.stacks != 1)} of this project"
        _line(terminal, "State", f"{state.where} {'does not work' if state.problem else count}")


def _services(terminal: Terminal, found: "hotplate.Checkup") -> None:
    terminal.say()
    rows = [(each.name, each.status, " to ".join(each.versions), each.url or "") for each in found.services]
    terminal.table(("Service", "Status", "Versions", "Endpoint"), rows)
    if found.quotas:
        terminal.say()
        terminal.say(("Quotas, as used of the limit", "bold"))
    for service, quotas in groupby(found.quotas, lambda quota: quota.service):
        _entry(
            terminal,
            f"  {service:<11}",
            ", ".join(f"{each.name} {each.used}/{each.limit}" for each in quotas),
        )


def _lacks(terminal: Terminal, found: "hotplate.Checkup") -> None:
    terminal.say()
    terminal.say(("Signals", "bold"))
    for signal in found.signals:
        verdict = {True: "works", False: "does not work", None: "not known"}[signal.works]
        _entry(terminal, f"  by {signal.way}: ", verdict + (f": {signal.reason}" if signal.reason else ""))
    if found.lacks:
        terminal.say()
        terminal.say(("Cannot be used", "bold"))
    for lack in found.lacks:
        _entry(terminal, "  ", f"{lack.reason}:")
        _entry(terminal, "    ", _some([*lack.types, *lack.properties]))


def _entry(terminal: Terminal, label: str, text: str) -> None:
    terminal.say_all(terminal.wrapped(label, "", text, sys.stdout))


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMED_AT_MOST} more" if len(names) > NAMED_AT_MOST else ""
    return ", ".join(name.removeprefix("OS::") for name in names[:NAMED_AT_MOST]) + more

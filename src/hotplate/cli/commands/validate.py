from typing import Any

from .. import options
from ..terminal import Terminal


@options.command("hotplate validate -t web.yaml -e production.yaml")
@options.template(required=True)
@options.inputs
def command(terminal: Terminal, template: str, **inputs: Any) -> None:
    """Check a template, without a cloud.

    A parameter that has no value counts as not known yet.
    """
    from hotplate import validate

    terminal.on_failure = {"valid": False}
    warnings = validate(template, **inputs)
    terminal.problems("warning", "yellow", warnings)
    if terminal.as_json:
        terminal.document({"valid": True, "warnings": [warning.to_json() for warning in warnings]})
    else:
        terminal.say((f"{template} is valid.", "green"))

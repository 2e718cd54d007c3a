from typing import Any

import hotplate
from .. import options
from ..terminal import Terminal


@options.command("hotplate graph web", "hotplate graph web -t web.yaml --format html > web.html")
@options.stack(resolves_names=True)
@options.template()
@options.inputs
@options.output_format("mermaid", "html", help="By default, mermaid.")
def command(terminal: Terminal, stack: "hotplate.Stack", form: str | None, **inputs: Any) -> None:
    """Draw a stack, coloured by what a plan would do.

    Without -t, the stack's own template is planned. Nothing is changed.
    """
    from hotplate.stacks.diagram import diagram
    from ..diagrams.mermaid import mermaid
    from ..diagrams.page import page

    boxes = diagram(stack, **inputs)
    if terminal.as_json:
        terminal.document({"stack": stack.name, "resources": [vars(box) for box in boxes]})
    else:
        terminal.raw(page(stack.name, boxes) if form == "html" else mermaid(boxes))

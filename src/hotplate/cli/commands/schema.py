from .. import options
from ..terminal import Terminal


@options.command("hotplate schema > hot.schema.json")
def command(terminal: Terminal) -> None:
    """Print a JSON Schema of templates, for editors."""
    from hotplate.hot.reference.schema import template_schema

    terminal.document(template_schema())

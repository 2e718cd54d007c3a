from functools import partial
from typing import Any

import click

from hotplate.model.errors import InputError
from .. import options
from ..groups import root
from ..terminal import Terminal

WRITE_ROLES = ("member", "_member_", "admin", "heat_stack_owner")
EXTRA = ("anyio", "procrastinate", "prometheus_client", "psycopg", "psycopg_pool", "starlette", "uvicorn")
limit = partial(click.option, type=click.IntRange(1), show_default=True, metavar="N")


@root.add("hotplate serve --os-cloud mine", "hotplate serve --os-cloud sandbox --listen 127.0.0.1:8004")
@options.os_cloud
@options.state
@click.option(
    "--listen", default="127.0.0.1:8004", show_default=True, metavar="HOST:PORT", help="Where to listen."
)
@options.file("--tls-cert", help="A certificate chain, to serve HTTPS.")
@options.file("--tls-key", help="Its key, if that is in another file.")
@click.option("--proxy-url", metavar="URL", help="Where a proxy in front of it offers it to clients.")
@click.option(
    "--all-projects/--own-project",
    default=None,
    help="Whom it serves. By default all, if its own login has the role admin or service.",
)
@options.repeated(
    "--write-role",
    "write_roles",
    default=WRITE_ROLES,
    metavar="ROLE",
    show_default=True,
    help="A role that may write.",
)
@options.repeated(
    "--allow-url", "allow_urls", metavar="PREFIX", help="URLs that templates may have it fetch."
)
@options.flag("--allow-data-loss", help="Carry out updates that erase data, for every stack.")
@options.repeated("--hidden-tag", "hidden_tags", metavar="TAG", help="Lists leave out stacks with this tag.")
@limit("--workers", default=32, help="The most stacks that it works on at once.")
@limit("--max-body", default=4, help="The most MiB in a request.")
@limit("--max-stacks", default=1000, help="The most stacks of a project.")
@limit("--max-rate", default=200, help="The most requests of a project in a second.")
def serve_command(terminal: Terminal, **given: Any) -> None:
    """Offer Heat's API, and scale stacks on alarms.

    It runs until it gets Ctrl-C or SIGTERM. Work that is under way then goes on when it is next started.
    """

    def announce(url: str, service: Any) -> None:
        own = service.gate.own.project_id
        endpoint = (
            f"{(given['proxy_url'] or url).rstrip('/')}/v1/{'%(project_id)s' if service.serves_all else own}"
        )
        terminal.say(f"Serving {'all projects' if service.serves_all else 'one project'} at {endpoint}")
        terminal.summary({"url": url, "endpoint": endpoint, "all_projects": service.serves_all})
        Terminal.flush()

    try:
        from hotplate.serve.main import serve
        from hotplate.serve.options import Options

        serve(Options(**given), announce)
    except ModuleNotFoundError as error:
        if error.name not in EXTRA:
            raise
        raise InputError(
            f"the server needs the package {error.name}", hint="pip install 'hotplate[serve]'"
        ) from None

import re
from dataclasses import asdict, astuple
from typing import Any

import click

from hotplate.model.errors import OperationError, Problem
from .. import options
from ..groups import root
from ..review import Review
from ..salt_view import highstate, markdown, nested, unmanaged_markdown
from ..terminal import Terminal

_pillar = options.together(
    options.files("--pillar-root", "pillar_roots", metavar="DIR", help="A folder of pillar, with a top.sls."),
    options.files("--pillar", "pillars", help="Pillar data. Later files win."),
    click.option(
        "--id", "minion_id", metavar="NAME", help="The minion's id, for top.sls. [default: this host]"
    ),
    options.file("--gpg-keydir", metavar="DIR", help="The keys of the gpg renderer. [default: your own]"),
)


salt_group = root.add_group(
    "salt",
    "Apply Salt's OpenStack states, without Salt.",
    "hotplate salt apply nova.client glance.client --pillar cloud.sls --test",
    "hotplate salt call novav21.flavor_list cloud_name=admin_identity",
)


@salt_group.add(
    "hotplate salt apply flavors images --file-root /srv/salt --test",
    "hotplate salt apply keystone.client neutron.client --pillar-root /srv/pillar --unmanaged",
    "hotplate salt apply nova.client --pillar cloud.sls --controller ssh://admin@ctl01",
)
@click.argument("names", metavar="SLS...", nargs=-1, required=True)
@options.files(
    "--file-root",
    "file_roots",
    metavar="DIR",
    help="Where SLS files are. The first that has one wins. [default: .]",
)
@_pillar
@options.file("--grains", help="Grains, over those of this machine.")
@options.flag("--test", help="Show what would change, and write nothing.")
@options.flag("--check", help="Like --test, but exit 3 if there is anything to change.")
@options.flag("--unmanaged", help="List what the cloud has and no state mentions, and write nothing.")
@options.output_format("text", "markdown", help="Markdown is for a pull request.")
@click.option("--controller", metavar="HOST", help="Where nova-manage runs: ssh://[USER@]HOST[:PORT].")
@click.option("--command-prefix", metavar="WORDS", help="What goes before nova-manage, such as sudo.")
@click.option(
    "--os-cloud",
    "cloud",
    metavar="NAME",
    help="The cloud of states that name none. 'sandbox' takes them all.",
)
@options.state
@options.parallel
def apply_command(
    terminal: Terminal, names: tuple[str, ...], check: bool, unmanaged: bool, form: str | None, **given: Any
) -> int:
    """Apply SLS files, by their dotted names or their paths."""
    from hotplate.sls import operations as salt

    for word in names:
        if match := re.fullmatch(r"(test|pillar|saltenv)=(.*)", word, re.DOTALL):
            if match[1] != "test" or match[2].lower() not in ("true", "false"):
                raise click.UsageError(f"{match[1]}= is Salt's; use --test, --pillar FILE or --file-root DIR")
            given["test"] |= match[2].lower() == "true"
    wanted = [name for word in names if not word.startswith("test=") for name in word.split(",") if name]
    if not wanted:
        raise click.UsageError("name at least one SLS")
    given["test"] |= check
    if unmanaged:
        found = salt.unmanaged(wanted, salt.Options(**given), terminal.warn)
        _show_unmanaged(terminal, found, form)
        return options.DIFFERENCES_FOUND if check and found else 0
    with Review(terminal) as review:
        done = salt.apply(wanted, salt.Options(**given), review.progress.show, terminal.warn)
    if terminal.as_json:
        errors = {"errors": [problem.to_json() for problem in done.failures]} if done.failures else {}
        terminal.document({**done.results, **errors})
    elif form == "markdown":
        terminal.raw(markdown(done.results))
    else:
        terminal.say_all(highstate(done.results, done.seconds))
    if done.failures:
        return OperationError.exit_code
    has_changes = any(result["changes"] for result in done.results.values())
    return options.DIFFERENCES_FOUND if check and has_changes else 0


def _show_unmanaged(terminal: Terminal, found: list[Any], form: str | None) -> None:
    if terminal.as_json:
        terminal.document({"unmanaged": [*map(asdict, found)]})
    elif form == "markdown":
        terminal.raw(unmanaged_markdown([*map(astuple, found)]))
    elif found:
        terminal.table(["Cloud", "Kind", "Name", "Id"], [*map(astuple, found)])
    else:
        terminal.say("Nothing is unmanaged.")


@salt_group.add(
    "hotplate salt call glancev2.image_list visibility=public --os-cloud mycloud",
    "hotplate salt call novav21.flavor_create m1.large 4 8192 80 cloud_name=admin_identity",
)
@click.argument("function", metavar="MODULE.FUNCTION")
@click.argument("words", metavar="[ARG | KEY=VALUE]...", nargs=-1)
@_pillar
@options.os_cloud
def call_command(terminal: Terminal, function: str, words: tuple[str, ...], **given: Any) -> int:
    """Call a function of glancev2 or novav21. Values are read as YAML."""
    from hotplate.sls import operations as salt

    answer = salt.call_with(function, *salt.parse_words(words), salt.Options(**given))
    failure = None
    if answer is False:
        failure = Problem("the data that was saved does not have the image's MD5")
    elif function.startswith("novav21.") and isinstance(answer, dict) and not answer["result"]:
        failure = Problem(answer["comment"])
    if terminal.as_json and failure:
        terminal.document({**(answer or {"result": False}), "errors": [failure.to_json()]})
    elif terminal.as_json:
        terminal.document(answer)
    else:
        terminal.say_all([line] for line in ("local:", *nested(answer, 4)))
    return OperationError.exit_code if failure else 0


@salt_group.add("hotplate salt list", "hotplate salt list novav21.flavor")
@click.argument("start", metavar="[PREFIX]", default="")
def list_command(terminal: Terminal, start: str) -> None:
    """Show the states and functions, with their arguments."""
    from hotplate.sls import operations as salt

    sections = salt.reference(start)
    if terminal.as_json:
        return terminal.document(sections)
    for title, entries in sections.items():
        terminal.say_all([[(f"{title.capitalize()}:", "bold")]] * bool(entries))
        for entry in entries.values():
            terminal.say_all([[f"  {entry['usage']}"], [(f"      {entry['doc']}", "dim")]])
    return None

"""Options that several commands share."""

from collections.abc import Callable
from functools import partial, reduce, wraps
from typing import Any

import click

import hotplate
from .review import Review
from .terminal import Terminal

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
DIFFERENCES_FOUND = 3
FILE = click.Path(readable=False)  # completes as a file; whoever reads it reports what is wrong


def together(*decorators: Decorator) -> Decorator:
    return lambda function: reduce(lambda result, wrap: wrap(result), reversed(decorators), function)


def _pairs(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for number, value in enumerate(values, 1):
        key, equals, text = value.partition("=")
        if not key or not equals:
            # It is not quoted, since it may be a password that lacks its key.
            raise click.BadParameter(f"value {number} is not of the form {parameter.metavar}")
        pairs[key] = text
    return pairs


def _run(context: click.Context, parameter: click.Parameter, value: str | None) -> bool | int:
    if value in (None, "last"):
        return value is not None
    if not (value and value.isdecimal() and int(value)):
        raise click.BadParameter(
            "give a run's number, as `hotplate history` shows it, and STACK before --revert"
        )
    return int(value)


flag = partial(click.option, is_flag=True)
repeated = partial(click.option, multiple=True)
file = partial(click.option, type=FILE, metavar="FILE")
files = partial(file, multiple=True)
_by_key = partial(repeated, callback=_pairs)
_addresses = partial(repeated, metavar="ADDRESS")

template = partial(file, "-t", "--template", help="A path or a URL.")
parameters = together(
    _by_key("--parameter", "parameters", metavar="KEY=VALUE", help="A parameter's value."),
    _by_key(
        "--parameter-file", "parameter_files", metavar="KEY=FILE", help="A parameter's value, from a file."
    ),
)
environments = files("-e", "--environment", "environments", help="An environment file. Later ones win.")
inputs = together(environments, parameters)
os_cloud = click.option("--os-cloud", "cloud", metavar="NAME", help="A cloud from clouds.yaml, or 'sandbox'.")
state = click.option("--state", metavar="PATH_OR_URL", help="Where state is kept. [env: HOTPLATE_STATE]")
at_once = partial(click.option, "--parallel", type=click.IntRange(1, 1000), metavar="N")
parallel = at_once(help="The most requests at once.")
from_heat = partial(click.option, "--from-heat", metavar="NAME")
sandbox_strict = flag("--sandbox-strict", help="The sandbox makes up nothing that is missing.")
lock_timeout = click.option(
    "--lock-timeout",
    type=click.FloatRange(0),
    default=0,
    metavar="SECONDS",
    help="Wait for another run's lock.",
)
yes = flag("-y", "--yes", help="Approve without being asked.")
yes_on_terminal = flag("-y", "--yes", help="Do not ask, even on a terminal.")
recover = flag("--recover", help="Rebuild lost records from the markers in the cloud.")
snapshot = flag("--snapshot", help="First copy the disks and volumes that the plan would erase.")
quota_check = flag(
    "--no-quota-check",
    "check_quota",
    flag_value=False,
    default=True,
    help="Do not compare the plan with the quotas.",
)
selection = together(
    flag("--existing", help="Use the stack's own template and inputs; any given here win."),
    _addresses("--replace", help="Replace this resource, group or glob, though it need not be."),
    _addresses("--target", "targets", help="Only this, and what it needs."),
    repeated("--exclude", "excludes", metavar="GLOB", help="Not this, nor what waits for it."),
    flag("--refresh-names", help="Resolve names afresh, such as that of a rotated image."),
    click.option(
        "--revert",
        is_flag=False,
        flag_value="last",
        metavar="[RUN]",
        callback=_run,
        help="Use the inputs of an earlier run; by default, those before the present.",
    ),
    _addresses("--delete-first", help="If it is replaced, the old one goes first."),
)
data_loss = together(
    flag("--allow-data-loss", help="Let --yes approve a plan that erases data."),
    repeated("--allow-data-loss-in", metavar="GLOB", help="The same, for some addresses only."),
)
consent_and_time = together(
    data_loss,
    click.option(
        "--timeout", type=click.FloatRange(0, min_open=True), metavar="MINUTES", help="Stop after this long."
    ),
)


def take_consent_and_time(given: dict[str, Any]) -> dict[str, Any]:
    """Takes those options out of `given`, as the keywords of an operation."""
    everywhere, places, minutes = map(given.pop, ("allow_data_loss", "allow_data_loss_in", "timeout"))
    return {"allow_data_loss": everywhere or places, "timeout": minutes and minutes * 60}


def output_format(*choices: str, help: str) -> Decorator:
    def check(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
        if value and context.ensure_object(Terminal).as_json:
            raise click.UsageError("give --format or --json, not both")
        return value

    return click.option("--format", "form", type=click.Choice(choices), callback=check, help=help)


def require_one(given: dict[str, object]) -> None:
    if sum(map(bool, given.values())) != 1:
        *others, last = given
        raise click.UsageError(f"give exactly one of {', '.join(others)} or {last}")


def stack(*, writes: bool = False, resolves_names: bool = False, or_heat: bool = False) -> Decorator:
    """The STACK argument and the options that say where it is. The function gets the Stack, and if it writes, a Review."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def with_stack(terminal: Terminal, /, stack_name: str | None, **options: Any) -> Any:
            if or_heat:
                require_one({"STACK": stack_name, "--from-heat NAME": options["from_heat"]})
            terminal.on_failure = {"stack": stack_name or options["from_heat"]}
            stack_name = stack_name or "heat"  # only its cloud is used
            where = ("cloud", "state", "parallel", "lock_timeout", "sandbox_strict")
            settings = {key: options.pop(key) for key in where if key in options}
            if not writes:
                return function(terminal, hotplate.Stack(stack_name, **settings), **options)
            with Review(terminal, options.pop("yes", False)) as review:
                opened = hotplate.Stack(
                    stack_name, **settings, on_event=review.progress.show, on_pause=review.on_pause
                )
                return function(terminal, opened, review, **options)

        extra = [lock_timeout] * writes + [sandbox_strict] * resolves_names
        extra += [from_heat(help="In place of STACK: a stack that Heat owns.")] * or_heat
        name = click.argument("stack_name", metavar="[STACK]" if or_heat else "STACK", required=not or_heat)
        return together(name, os_cloud, state, parallel, *extra)(with_stack)

    return decorate

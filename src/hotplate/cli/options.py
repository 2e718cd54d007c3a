"""Options that several commands share, and the decorator that makes a command."""

import functools
from collections.abc import Callable
from typing import Any

import click

import hotplate
from .terminal import Terminal, pass_terminal

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
DIFFERENCES_FOUND = 3
FILE = click.Path(readable=False)  # completes as a file; whoever reads it reports what is wrong


def together(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(
        lambda result, wrap: wrap(result), reversed(decorators), function
    )


def epilog(*examples: str) -> str:
    return f"\b\nExample{'s' * (len(examples) > 1)}:\n" + "\n".join(f"  {example}" for example in examples)


def command(*examples: str, name: str | None = None) -> Callable[[Callable[..., Any]], click.Command]:
    """A command with `--json` and `--debug`. Its function gets the Terminal first, and may give an exit code."""

    def make(function: Callable[..., Any]) -> click.Command:
        made = click.command(name, epilog=epilog(*examples))(pass_terminal(function))
        made.params += [
            click.Option(["--json"], is_flag=True, expose_value=False, help="Print one JSON document."),
            click.Option(
                ["--debug"], is_flag=True, expose_value=False, help="Show each request, and tracebacks."
            ),
        ]
        return made

    return make


def _pairs(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for number, value in enumerate(values, 1):
        key, equals, text = value.partition("=")
        if not key or not equals:
            # It is not quoted, since it may be a password that lacks its key.
            raise click.BadParameter(f"value {number} is not of the form {parameter.metavar}")
        pairs[key] = text
    return pairs


def template(*, required: bool = False) -> Decorator:
    return click.option(
        "-t", "--template", type=FILE, metavar="FILE", required=required, help="A path or a URL."
    )


parameters = together(
    click.option(
        "--parameter",
        "parameters",
        metavar="KEY=VALUE",
        multiple=True,
        callback=_pairs,
        help="A parameter's value.",
    ),
    click.option(
        "--parameter-file",
        "parameter_files",
        metavar="KEY=FILE",
        multiple=True,
        callback=_pairs,
        help="A parameter's value, from a file.",
    ),
)
inputs = together(
    click.option(
        "-e",
        "--environment",
        "environments",
        type=FILE,
        metavar="FILE",
        multiple=True,
        help="An environment file. Later ones win.",
    ),
    parameters,
)
os_cloud = click.option("--os-cloud", "cloud", metavar="NAME", help="A cloud from clouds.yaml, or 'sandbox'.")
state = click.option("--state", metavar="PATH_OR_URL", help="Where state is kept. [env: HOTPLATE_STATE]")
parallel = click.option(
    "--parallel", type=click.IntRange(1, 1000), metavar="N", help="The most requests at once."
)
sandbox_strict = click.option(
    "--sandbox-strict", is_flag=True, help="The sandbox makes up nothing that is missing."
)
lock_timeout = click.option(
    "--lock-timeout",
    type=click.FloatRange(0),
    default=0,
    metavar="SECONDS",
    help="Wait for another run's lock.",
)
yes = click.option("-y", "--yes", is_flag=True, help="Approve without being asked.")
yes_on_terminal = click.option("-y", "--yes", is_flag=True, help="Do not ask, even on a terminal.")
recover = click.option("--recover", is_flag=True, help="Rebuild lost records from the markers in the cloud.")
quota_check = click.option(
    "--no-quota-check",
    "check_quota",
    flag_value=False,
    default=True,
    help="Do not compare the plan with the quotas.",
)
selection = together(
    click.option(
        "--existing", is_flag=True, help="Use the stack's own template and inputs; any given here win."
    ),
    click.option(
        "--replace", metavar="ADDRESS", multiple=True, help="Replace this resource, though it need not be."
    ),
    click.option(
        "--target", "targets", metavar="ADDRESS", multiple=True, help="Only this, and what it needs."
    ),
    click.option(
        "--delete-first", metavar="ADDRESS", multiple=True, help="If it is replaced, the old one goes first."
    ),
)
consent_and_time = together(
    click.option("--allow-data-loss", is_flag=True, help="Let --yes approve a plan that erases data."),
    click.option(
        "--allow-data-loss-in", metavar="GLOB", multiple=True, help="The same, for some addresses only."
    ),
    click.option(
        "--timeout", type=click.FloatRange(0, min_open=True), metavar="MINUTES", help="Stop after this long."
    ),
)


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
        @functools.wraps(function)
        def with_stack(terminal: Terminal, /, stack_name: str | None, **options: Any) -> Any:
            from .review import Review

            if or_heat:
                require_one({"STACK": stack_name, "--from-heat NAME": options["from_heat"]})
            terminal.on_failure = {"stack": stack_name or options["from_heat"]}
            stack_name = stack_name or "heat"  # only its cloud is used
            where = ("cloud", "state", "parallel", "lock_timeout", "sandbox_strict")
            settings = {key: options.pop(key) for key in where if key in options}
            if not writes:
                return function(terminal, hotplate.Stack(stack_name, **settings), **options)
            with Review(terminal, options.pop("yes", False)) as review:
                opened = hotplate.Stack(stack_name, **settings, on_event=review.progress.show)
                return function(terminal, opened, review, **options)

        extra = [lock_timeout] * writes + [sandbox_strict] * resolves_names
        extra += [
            click.option("--from-heat", metavar="NAME", help="In place of STACK: a stack that Heat owns.")
        ] * or_heat
        name = click.argument("stack_name", metavar="[STACK]" if or_heat else "STACK", required=not or_heat)
        return together(name, os_cloud, state, parallel, *extra)(with_stack)

    return decorate

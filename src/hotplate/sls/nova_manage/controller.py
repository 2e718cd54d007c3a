"""Running `nova-manage` on one controller, and the base of the types that do."""

import asyncio
import json
from collections.abc import Collection, Mapping, Sequence

from hotplate.hosts import Completed, Host
from hotplate.model.abilities import Named
from hotplate.model.errors import InputError, OperationError
from hotplate.model.live import LiveObject
from hotplate.model.resource import Resource
from . import output

READ_SECONDS = 300
WRITE_SECONDS = 24 * 3600  # a large cloud's migrations take hours
# From Train on, settings in the environment outrank nova.conf.
READS_ENVIRONMENT_FROM = 20
_NO_INPUT = 97
_WITH_SETTINGS = (
    f'IFS= read -r setting || exit {_NO_INPUT}; while export "$setting"; IFS= read -r setting; do :; done; '
    'exec nova-manage "$@"'
)
# Python loads this before nova-manage, and it puts the hidden arguments in the place of the flag.
# Where it is not loaded, the flag is refused, so nothing is written without them.
HIDDEN_FLAG = "--hotplate-hidden"
_UNHIDE = f"""import argparse, json, os
def parse(self, args=None, namespace=None, parse=argparse.ArgumentParser.parse_known_args):
    if args and "{HIDDEN_FLAG}" in args:
        args = [a for a in args if a != "{HIDDEN_FLAG}"] + [str(a) for a in json.loads(os.environ["HOTPLATE_HIDDEN"])]
    return parse(self, args, namespace)
argparse.ArgumentParser.parse_known_args = parse"""
_WITH_HIDDEN = (
    f"IFS= read -r HOTPLATE_HIDDEN || exit {_NO_INPUT}; export HOTPLATE_HIDDEN; "
    'folder=$(mktemp -d) || exit; cat > "$folder/sitecustomize.py"; '
    'PYTHONPATH="$folder${PYTHONPATH:+:$PYTHONPATH}" nova-manage "$@"; code=$?; rm -r "$folder"; exit $code'
)
_AS_USER = (
    'if [ "$(id -un)" = "$0" ]; then exec "$@"; elif [ "$(id -u)" = 0 ]; then exec runuser -u "$0" -- "$@"; '
    'else exec sudo -n -u "$0" -- "$@"; fi'
)


class Controller:
    def __init__(self, host: Host, prefix: Sequence[str] = (), runas: str | None = None) -> None:
        self.host = host
        self.as_user = ["sh", "-c", _AS_USER, runas] if runas else []
        self._prefix = [*self.as_user, *prefix]
        self._reading: dict[tuple[str, ...], asyncio.Future[Completed]] = {}
        self._reads_environment: bool | None = None

    async def run(
        self,
        *words: str,
        accept: Collection[int] = (0,),
        settings: Mapping[str, str] | None = None,
        hidden: Sequence[str] = (),
        timeout: float = WRITE_SECONDS,
        read_only: bool = False,
    ) -> Completed:
        """Variables in `settings`, or else `hidden` arguments, reach it through standard input, unseen by `ps`."""
        program = ["sh", "-c", _WITH_SETTINGS, "sh"] if settings else ["nova-manage"]
        # To oslo.config, `$` starts a reference to another option.
        lines = "".join(f"{key}={value.replace('$', '$$')}\n" for key, value in (settings or {}).items())
        what = " ".join(["nova-manage", *(word for word in words[:2] if "://" not in word)])
        if hidden:
            program, words = ["sh", "-c", _WITH_HIDDEN, "sh"], (*words, HIDDEN_FLAG)
            lines = f"{json.dumps(list(hidden))}\n{_UNHIDE}\n"
        argv = [*self._prefix, *program, *words]
        done = await self.host.run(
            argv, stdin=lines, timeout=timeout, secret=True, read_only=read_only, what=what
        )
        if done.code in accept:
            return done
        if hidden and HIDDEN_FLAG.encode() in done.stderr:
            raise OperationError(
                "this nova-manage ignores PYTHONPATH, so it could be given the password only where `ps` would show it",
                hint=f"run `{what}` on the controller yourself, and then this state again",
            )
        if lines and done.code == _NO_INPUT:
            hint = "for docker and podman, write `exec -i`"
            raise OperationError(
                "the command prefix does not pass standard input on to nova-manage", hint=hint
            )
        raise self.failure(what, done)

    def failure(self, what: str, done: Completed) -> OperationError:
        cause = output.complaint(done.text, done.stderr.decode(errors="replace")) or "it gave no reason"
        hint = "name the controller with --controller, or its container with --command-prefix"
        return OperationError(
            f"`{what}` ended with exit code {done.code} on {self.host.name}: {cause}",
            hint=hint if done.code == 127 else None,
        )

    async def _read(self, *words: str) -> Completed:
        """Each call takes seconds, so those who ask at the same moment share one."""
        if words not in self._reading:
            self._reading[words] = asyncio.ensure_future(
                self.run(*words, timeout=READ_SECONDS, read_only=True)
            )
            self._reading[words].add_done_callback(lambda _: self._reading.pop(words))
        return await asyncio.shield(self._reading[words])

    async def cells(self) -> list[output.CellRow]:
        return output.cells((await self._read("cell_v2", "list_cells", "--verbose")).text)

    async def schema_version(self, database: str) -> str | None:
        return output.schema_version((await self._read(database, "version")).text, f"{database} version")

    async def reads_environment(self) -> bool:
        if self._reads_environment is None:
            done = await self._read("--version")
            release = output.release(done.text) or output.release(done.stderr.decode(errors="replace"))
            self._reads_environment = (release or 0) >= READS_ENVIRONMENT_FROM
        return self._reads_environment

    async def map_instances(self, cell_uuid: str, timeout: float = WRITE_SECONDS) -> None:
        """Exit code 1 means that some are left."""
        deadline = asyncio.get_running_loop().time() + timeout
        words = ("cell_v2", "map_instances", f"--cell_uuid={cell_uuid}")
        while (done := await self.run(*words, accept=(0, 1))).code:
            if done.stdout.strip() or b"Traceback" in done.stderr:
                raise self.failure("nova-manage cell_v2 map_instances", done)
            if asyncio.get_running_loop().time() > deadline:
                raise OperationError(f"some instances are still not mapped after {timeout:g} s")


class OnController(LiveObject):
    @property
    def controller(self) -> Controller:
        controller: Controller = self.target
        return controller


class Managed(Resource[OnController], Named):
    live_class = OnController

    async def refresh(self, live: OnController) -> None:
        await self.find(live)


def cell_named(cells: Sequence[output.CellRow], name: str) -> output.CellRow | None:
    """By its whole name, or its UUID."""
    matches = [cell for cell in cells if name in (cell.name, cell.uuid)]
    if len(matches) > 1:
        uuids = ", ".join(cell.uuid for cell in matches)
        raise InputError(f"{len(matches)} cells are named '{name}': {uuids}", hint="give the UUID of one")
    return matches[0] if matches else None

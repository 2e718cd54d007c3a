"""A host that is a Salt minion. It needs nothing of Hotplate."""

import asyncio
import base64
import json
from collections.abc import Callable, Sequence
from typing import Any

from hotplate.model.errors import OperationError
from .base import GRACE, Command, Completed, Host, Unreachable
from .master import Master, no_answer

# Salt treats input and output as text, and alters it, so both travel as base64.
_PLAIN = """d=$(mktemp -d) || exit; trap 'rm -rf "$d"' EXIT; pack() { cat; }; unpack() { cat; }
"""
_RUN = """base64 -d | unpack | "$@" >"$d/out" 2>"$d/err"; echo "$?:"
pack <"$d/out" | base64; echo :; pack <"$d/err" | base64
"""
_QUIETLY = {"python_shell": False, "output_loglevel": "quiet", "ignore_retcode": True}
# Pipes a setting into a command, within the minion, so that it is in no job's result.
_PIPE_SETTING = (
    "{% set found = salt['config.get'](setting, default=None, merge='recurse') | tojson | base64_encode %}"
    "{{ salt['cmd.run_all'](argv, stdin=found, **quietly) | tojson }}"
)
_SEAL_INPUT = """echo 0:; base64 -d | pack | base64; echo :; pack </dev/null | base64
"""


class MinionHost(Host):
    largest_transfer = 2**19  # a master trims a result of more than 1 MiB, and base64 adds a third

    def __init__(self, name: str, master: Master, *, sudo: bool, at_once: int, patience: float) -> None:
        super().__init__(name, sudo=sudo, at_once=at_once, patience=patience)
        self._master = master
        self._has_answered = False

    async def call(self, function: str, *arguments: Any, timeout: float = 60) -> Any:
        """One of Salt's own functions, which must be safe to repeat."""
        try:
            return await asyncio.wait_for(self._call(function, arguments, True), timeout + self._patience)
        except asyncio.TimeoutError:
            raise OperationError(f"{function} did not finish within {timeout:g} s on {self.name}") from None

    async def setting(self, key: str) -> Any:
        """From the minion's configuration, grains or pillar. It may hold a password, so it travels sealed."""
        prefix, arguments, _, unpack = await self._sealing()
        context = {"setting": key, "argv": ["sh", "-c", prefix + _SEAL_INPUT, "sh", *arguments]}
        options = {"string": _PIPE_SETTING, "default_renderer": "jinja", "quietly": _QUIETLY, **context}
        rendered = await self.call("slsutil.renderer", {**options, "__kwarg__": True})
        try:
            return json.loads(self._unwrap(json.loads(rendered), unpack).stdout)
        except (ValueError, TypeError):
            raise OperationError(f"the minion '{self.name}' could not look up {key}") from None

    async def _execute(self, command: Command) -> Completed:
        prefix, arguments, pack, unpack = (
            await self._sealing() if command.secret else (_PLAIN, [], bytes, bytes)
        )
        argv = ["sh", "-c", prefix + _RUN, "sh", *arguments, *command.argv]
        stdin = base64.encodebytes(pack(command.stdin)).decode() + "\n"
        job = self._shell(argv, stdin, command.read_only and not command.secret)
        return self._unwrap(
            await asyncio.wait_for(job, command.timeout + 2 * self._patience + 6 * GRACE), unpack
        )

    async def _sealing(self) -> tuple[str, list[str], Callable[[bytes], bytes], Callable[[bytes], bytes]]:
        from .encryption import MAKE_KEY, USE_KEY, Seal

        result = await self._shell(["sh", "-c", MAKE_KEY], "\n", True)
        folder, _, public_key = self._output(
            result, "openssl, which keeps secrets out of Salt's job cache,"
        ).partition("\n")
        try:
            seal = Seal(public_key.encode())
        except ValueError:
            raise OperationError(f"openssl made no usable key on the minion '{self.name}'") from None
        return USE_KEY, [folder, seal.public_key], seal.pack, seal.unpack

    async def _shell(self, argv: list[str], stdin: str, repeatable: bool) -> Any:
        options = {"cmd": argv, "stdin": stdin, **_QUIETLY, "__kwarg__": True}
        return await self._call("cmd.run_all", [options], repeatable)

    async def _call(self, function: str, arguments: Sequence[Any], repeatable: bool) -> Any:
        if self._silence:
            raise Unreachable(self._silence.problems)
        try:
            # A write goes only to a minion that is known to be there: it could not be sent again.
            if not (
                repeatable or self._has_answered or await self._master.answers(self.name, self._patience)
            ):
                raise no_answer(self.name, self._patience)
            result = await self._master.call(
                self.name, function, arguments, patience=self._patience, repeatable=repeatable
            )
        except Unreachable as error:
            self._silence = error
            raise
        self._has_answered = True
        return result

    def _output(self, result: Any, what: str) -> str:
        """A minion gives its own errors as text, which must never pass for a command's output."""
        if isinstance(result, dict) and result.get("retcode") == 0:
            return str(result.get("stdout"))
        reason = (result.get("stderr") or result.get("stdout")) if isinstance(result, dict) else result
        raise OperationError(f"{what} failed on the minion '{self.name}': {str(reason).strip()[-500:]}")

    def _unwrap(self, result: Any, unpack: Callable[[bytes], bytes]) -> Completed:
        try:
            code, stdout, stderr = self._output(result, "the shell").split(":")
            return Completed(int(code), unpack(base64.b64decode(stdout)), unpack(base64.b64decode(stderr)))
        except ValueError:
            raise OperationError(f"the minion '{self.name}' gave a result that cannot be read") from None

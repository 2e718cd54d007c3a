"""`file_map`, `script` and `inline_script`. A container's notes have a digest of each that is done."""

import hashlib
import shlex
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from hotplate.hosts.local import in_thread
from hotplate.model.coerce import Complaint
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import file_map, scripts, values
from .declaration import Declaration
from .host import LxcHost
from .listing import ContainerInfo
from .shell import AWAIT_BOOT

OPTIONS = ("file_map", "script", "inline_script")  # in the order in which they are done
RUN_COMMANDS = ("script", "inline_script")


@dataclass(frozen=True)
class Job:
    option: str
    label: str
    content: str  # it is done again when this changes
    do: Callable[[ContainerInfo], Awaitable[None]]
    copy: file_map.Copy | None = None

    def digest(self, info: ContainerInfo) -> str:
        text = f"{info.notes.get('token')} {self.option} {self.content}"
        return f"{self.option}:{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}"

    def is_done(self, info: ContainerInfo) -> bool:
        return self.digest(info) in info.notes.get("provisioned", "").split()


def check(wanted: Declaration) -> Iterator[Complaint]:
    for source, destination in (wanted.file_map or {}).items():
        try:
            values.path_inside(destination)
        except ValueError as error:
            yield Complaint(("file_map", source), str(error))
    for name in ("script_args", "bootstrap_shell"):
        try:
            shlex.split(wanted.raw.get(name) or "")
        except ValueError:
            yield Complaint((name,), "has a quote or a backslash that is not closed")
    if not wanted.minion and "{0}" in (wanted.script_args or ""):
        yield Complaint(("script_args",), "{0} is the folder with a minion's keys, and no master is named")


async def jobs_for(wanted: Declaration, host: LxcHost) -> list[Job]:
    """Raises InputError for a file or a script that is missing."""
    jobs = [
        Job("file_map", f"{copy.source} to {copy.to}", copy.version, partial(copy.send, host), copy)
        for copy in (await in_thread(lambda: file_map.read(wanted.file_map)) if wanted.file_map else ())
    ]
    if wanted.script and not wanted.minion:
        text, arguments = await scripts.find(wanted.script, host), shlex.split(wanted.script_args or "")
        lines = scripts.run(text, scripts.interpreter(text, wanted.bootstrap_shell), shlex.join(arguments))
        delayed = [f"sleep {round(wanted.bootstrap_delay or 0)}", *lines]
        jobs.append(Job("script", wanted.script, repr(lines), partial(_run, host, delayed, "run the script")))
    seen = Counter[str]()
    for number, command in enumerate(wanted.inline_script or (), 1):
        seen[command] += 1
        lines = scripts.run(command, scripts.interpreter(command, None))
        run = partial(_run, host, lines, f"run command {number} of inline_script")
        jobs.append(Job("inline_script", command, f"{seen[command]} {command}", run))
    return jobs


async def _run(host: LxcHost, lines: list[str], what: str, info: ContainerInfo) -> None:
    script = [AWAIT_BOOT, scripts.TEMPORARY_FOLDER, "cd /root 2>/dev/null; umask 022", *lines]
    await host.inside(info, script, what, host.timeouts.bootstrap, alone=True)


def pending(jobs: Sequence[Job], info: ContainerInfo, *options: str) -> list[Job]:
    return [job for job in jobs if job.option in options and not job.is_done(info)]


def diffs(jobs: Sequence[Job], info: ContainerInfo) -> Iterator[Diff]:
    """From what was done to what is wanted. Of an earlier version the notes have only a digest."""
    former = set(info.notes.get("provisioned", "").split()) - {job.digest(info) for job in jobs}
    for option in OPTIONS:
        if not pending(jobs, info, option):
            continue
        wanted, before = [job for job in jobs if job.option == option], []
        unmatched = sum(digest.startswith(f"{option}:") for digest in former)
        for job in wanted:
            if job.is_done(info):
                before.append(job.label)
            elif job.copy and job.copy.key in info.notes.get("modes", {}):
                before.append(f"(an earlier copy in {job.copy.to})")
            elif unmatched and not job.copy:
                before.append("(an earlier version)")
                unmatched -= 1
        yield Diff(option, before or None, [job.label for job in wanted])


def record(jobs: Sequence[Job], info: ContainerInfo, done: Job | None = None) -> Json:
    """What has left the profile is forgotten, so that it is done again if it comes back."""
    keys = {job.copy.key for job in jobs if job.copy}
    modes = {key: noted for key, noted in info.notes.get("modes", {}).items() if key in keys}
    if done and done.copy:
        modes[done.copy.key] = done.copy.unusual_modes
    digests = (job.digest(info) for job in jobs if job is done or job.is_done(info))
    return {"provisioned": " ".join(digests), "modes": modes}

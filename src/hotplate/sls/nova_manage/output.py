"""What `nova-manage` prints. Errors never quote a row of the table of cells, which holds passwords."""

import re
from dataclasses import dataclass

from hotplate.model.errors import OperationError
from hotplate.model.scrub import MASK

CELL0 = "00000000-0000-0000-0000-000000000000"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ASIDE = re.compile(r"^[+|]|not provided in the command line")  # tables, and remarks on defaults
_CREDENTIALS = re.compile(r"(?<=[/,])([^\s/:@,]*:)[^\s@]*@")


@dataclass(frozen=True)
class CellRow:
    name: str
    uuid: str
    transport_url: str
    database_connection: str


def without_passwords(text: str) -> str:
    """In every URL, and for each host of one."""
    return _CREDENTIALS.sub(rf"\1{MASK}@", text)


def _table(text: str, command: str, *columns: str) -> list[list[str]]:
    """The rows under the header that starts with these columns. Log lines may come anywhere."""
    lines = (line.strip() for line in text.split("\n"))
    rows = [line[2:-2].split(" | ") for line in lines if line.startswith("| ") and line.endswith(" |")]
    if not rows or tuple(cell.strip() for cell in rows[0][: len(columns)]) != columns:
        raise _unreadable(command)
    return rows[1:]


def _unreadable(command: str) -> OperationError:
    hint = "run it by hand; the command prefix must pass its output on unaltered"
    return OperationError(f"`nova-manage {command}` printed something that cannot be read", hint=hint)


def cells(text: str) -> list[CellRow]:
    found = []
    for row in _table(text, "cell_v2 list_cells", "Name", "UUID", "Transport URL", "Database Connection"):
        # A name may hold the separator, or look like a UUID itself.
        at = next((at for at in range(len(row) - 3, 0, -1) if _UUID.fullmatch(row[at].strip())), None)
        if at is None:
            raise _unreadable("cell_v2 list_cells")
        found.append(CellRow(" | ".join(row[:at]).strip(), *(cell.strip() for cell in row[at : at + 3])))
    return found


def schema_version(text: str, command: str) -> str | None:
    """A number or a revision. None for a database that has no schema yet."""
    for line in reversed(text.split("\n")):
        if re.fullmatch("None|[0-9a-f]{12}|[0-9]{1,6}", line := line.strip()):
            return None if line == "None" else line
    raise _unreadable(command)


def release(text: str) -> int | None:
    """Nova's major version."""
    versions = re.findall(r"^([0-9]{1,3})\.[0-9]+\.[0-9]+", text, re.MULTILINE)
    return int(versions[-1]) if versions else None


def migrated(text: str) -> dict[str, int]:
    """How many rows each migration changed, for those that changed any."""
    counts = {}
    for row in _table(text, "db online_data_migrations", "Migration", "Total Needed", "Completed"):
        if len(row) != 3 or not re.fullmatch("[0-9]{1,18}", row[2].strip()):
            raise _unreadable("db online_data_migrations")
        counts[row[0].strip()] = int(row[2])
    return {name: count for name, count in counts.items() if count}


def discovered(text: str) -> list[str]:
    return sorted(set(re.findall(r"^Creating host mapping for compute host '([^'\n]*)'", text, re.MULTILINE)))


def complaint(stdout: str, stderr: str) -> str:
    """Why it failed. It says so on standard output, while standard error is full of warnings."""
    lines = [line.strip() for line in stdout.split("\n") if line.strip() and not _ASIDE.search(line)]
    if "Traceback (most recent call last):" in lines:
        lines = [line for line in lines if re.match(r"[\w.]+(Error|Exception|exception\.\w+): ", line)][-1:]
    lines = lines or [line.strip() for line in stderr.split("\n") if line.strip()][-2:]
    return " ".join(without_passwords(line)[:500] for line in lines[-8:])

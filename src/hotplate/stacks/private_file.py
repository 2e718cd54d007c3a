"""Saved plans and exports: JSON files that only their owner can read, whose secret part may be encrypted."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hotplate.files.folders import write_private
from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, OperationError, Place, Refused
from hotplate.model.records import NewerDocument
from hotplate.model.values import Json
from hotplate.store.seals import Sealer, needs_key

STANDARD_STREAM = "-"


@dataclass(frozen=True)
class FileFormat:
    key: str  # holds the version
    version: int
    noun: str
    made_by: str
    is_precious: bool = False  # one may be a stack's only copy, so only the same stack's takes its place

    def _refuse_to_overwrite(self, file: Path, stack: Any) -> None:
        if not (file.is_file() and (data := file.read_bytes())):
            return
        with suppress(ValueError, TypeError, LookupError, RecursionError):
            document = json.loads(data)
            if document[self.key] and (not self.is_precious or document["stack"] == list(stack)):
                return
        whose = " for this stack" * self.is_precious
        raise Refused(f"{file} exists, and is not {self.noun}{whose}", hint="name another file, or delete it")

    def write(
        self,
        path: str | os.PathLike[str],
        public: Json,
        private: Json,
        has_secrets: Callable[[], bool],
        version: int,
    ) -> None:
        """`version` is the oldest that can hold it."""
        sealer, file = Sealer(), Path(path)
        if not sealer.has_key and has_secrets():
            raise needs_key(self.noun)
        hidden = {"sealed": sealer.seal(json.dumps(private))} if sealer.has_key else private
        text = json.dumps({self.key: version, **public, **hidden}, indent=1) + "\n"
        try:
            if os.fspath(path) == STANDARD_STREAM:
                raise InputError(f"{self.noun} holds secrets, so it is only written to a file")
            if file.exists() and not file.is_file():  # such as /dev/null, which must not be replaced
                file.write_text(text, encoding="utf-8")
            else:
                self._refuse_to_overwrite(file, public.get("stack"))
                write_private(file.resolve(), text)
        except OSError as error:
            raise OperationError(f"cannot write to {path}: {error.strerror}") from None

    @contextmanager
    def reading(self, path: str | os.PathLike[str]) -> Iterator[Json]:
        """The block turns the document into objects. If it cannot, the file is reported as damaged."""
        place = Place(os.fspath(path))
        wrong = f"this is not {self.noun}"
        try:
            data = sys.stdin.buffer.read() if place.file == STANDARD_STREAM else Path(path).read_bytes()
        except OSError as error:
            raise InputError(f"cannot read it: {error.strerror}", place=place) from None
        try:
            if self.key.encode() in data:
                wrong = f"this was {self.noun}, but it is damaged"
            document = json.loads(data)
            if (version := document.pop(self.key)) > self.version:
                message = f"it has the newer format {version}, and this Hotplate reads up to {self.version}"
                raise InputError(message, place=place, hint="upgrade Hotplate")
            document.update(json.loads(Sealer().open(document.pop("sealed", "{}"), str(place))))
            yield document
        except NewerDocument as error:
            message = f"it has '{error}', which this Hotplate does not know"
            raise InputError(message, place=place, hint="upgrade Hotplate") from None
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            if isinstance(error, json.JSONDecodeError):
                place = Place(place.file, error.lineno)
            raise InputError(wrong, place=place, hint=f"make one with `{self.made_by}`") from None

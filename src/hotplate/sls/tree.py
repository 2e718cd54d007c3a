"""Where SLS files and their imports are found."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hotplate.model.errors import InputError, closest
from .public_formulas import is_public_client

FORMULAS = Path(__file__).with_name("formulas")


@dataclass(frozen=True)
class SlsFile:
    sls: str  # its dotted name
    inside: str  # its path below a file root
    path: str  # as messages give it

    @property
    def package(self) -> list[str]:
        """What a relative `include` starts from."""
        return self.inside.split("/")[:-1]


class Tree:
    """The first root that has a file wins. Our own formulas come last, but stand in for the public ones."""

    def __init__(self, roots: Sequence[str], *, of_pillar: bool = False) -> None:
        self._word = "pillar" if of_pillar else "file"
        for root in roots:
            if not os.path.isdir(root):
                raise InputError(f"the {self._word} root '{root}' is not a folder")
        self._own_roots = list(roots)
        self._roots = [*roots] if of_pillar else [*roots, str(FORMULAS)]
        self.stood_in_for: dict[str, str] = {}  # the path of each public formula, by its SLS name

    def find(self, inside: str) -> str | None:
        """Nothing outside the roots can be named."""
        return next(filter(None, (_below(root, inside) for root in self._roots)), None)

    def sls(self, name: str) -> SlsFile:
        stem = name.replace(".", "/")
        for root in self._roots:
            for inside in (f"{stem}.sls", f"{stem}/init.sls"):
                if path := _below(root, inside):
                    sls = name.replace("/", ".")
                    if self._word == "file" and root in self._own_roots and is_public_client(sls, root):
                        self.stood_in_for[sls] = path
                        return SlsFile(sls, f"{stem}.sls", str(FORMULAS / f"{stem}.sls"))
                    return SlsFile(sls, inside, path)
        roots = ", ".join(self._own_roots)
        hint = closest(name, self._neighbours(name)) or f"name its folder with --{self._word}-root"
        raise InputError(f"there is no SLS '{name}': no {stem}.sls or {stem}/init.sls in {roots}", hint=hint)

    def given(self, word: str) -> SlsFile:
        """From the command line, where a file's path will do too."""
        if not word.lower().endswith(".sls"):
            return self.sls(word)
        if not os.path.isfile(word):
            return self.sls(word[: -len(".sls")])
        ways = (os.path.relpath(word, root).replace(os.sep, "/") for root in self._own_roots)
        inside = next((way for way in ways if not way.startswith("../")), None)
        if inside is None:
            folder, inside = os.path.split(word)
            self._own_roots.append(folder)
            self._roots.insert(-1, folder)
        return SlsFile(inside[: -len(".sls")].removesuffix("/init").replace("/", "."), inside, word)

    def _neighbours(self, name: str) -> list[str]:
        package = name.rpartition(".")[0]
        names = []
        for root in self._roots:
            try:
                entries = os.listdir(os.path.join(root, package.replace(".", "/").lstrip("/")))
            except (OSError, ValueError):
                continue
            names += [
                entry.removesuffix(".sls") for entry in entries if entry.endswith(".sls") or "." not in entry
            ]
        return [found for entry in names if (found := f"{package}.{entry}".lstrip(".")) != name]


def _below(root: str, inside: str) -> str | None:
    inside = posixpath.normpath(inside)
    if inside.startswith(("/", "../")):
        return None
    path = os.path.normpath(os.path.join(root, inside))
    return path if os.path.isfile(path) else None

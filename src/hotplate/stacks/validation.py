import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hotplate import engine, hot
from hotplate.model.errors import InputError, Problem
from hotplate.model.graph import Graph

File = str | os.PathLike[str]
Document = File | Mapping[str, Any]  # a template or an environment
Template = Document | hot.Bundle


def as_files(files: Sequence[File] | File) -> list[str]:
    """One file where a list was meant would otherwise be read letter by letter."""
    return [os.fspath(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]


def as_documents(documents: Sequence[Document] | Document) -> list[Document]:
    return [documents] if isinstance(documents, str | os.PathLike | Mapping) else list(documents)


def as_paths(files: Mapping[str, File] | None) -> dict[str, str | Path]:
    return {key: os.fspath(file) for key, file in (files or {}).items()}


def read(
    template: Template,
    environments: Sequence[Document],
    parameters: Mapping[str, Any] | None,
    parameter_files: Mapping[str, File] | None,
    stored: "hot.Source | None" = None,
) -> "hot.Source":
    """`stored` is what a bundle amends."""
    if not isinstance(template, hot.Bundle):
        return hot.load(template, as_documents(environments), parameters, as_paths(parameter_files))
    if environments or parameter_files:
        raise InputError("a bundle holds its own environments and files")
    return hot.load_bundle(template, parameters or {}, stored)


def validate(
    template: Template,
    *,
    environments: Sequence[Document] = (),
    parameters: Mapping[str, Any] | None = None,
    parameter_files: Mapping[str, File] | None = None,
) -> list[Problem]:
    """Check a template without a cloud, and give the warnings. Raises InputError with every problem."""
    return engine.validate(offline_graph(read(template, environments, parameters, parameter_files)))


def offline_graph(source: "hot.Source") -> Graph:
    placeholder = "00000000-0000-0000-0000-000000000000"
    return hot.build(source, hot.Context("stack", placeholder, "0" * 32, offline=True))

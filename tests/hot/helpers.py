"""Short ways to run the front end on a template that a test writes."""

import json
import textwrap

import pytest

import hotplate
from hotplate import hot
from hotplate.model.expressions import is_constant
from hotplate.model.values import reveal

CONTEXT = hot.Context("stack", "stack-id", "project-id")


def write(folder, name, text):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
    return path


def template(folder, text, name="stack.yaml", version="2021-04-16"):
    """The version is line 1, so the text starts on line 2."""
    return write(folder, name, f"heat_template_version: {version}\n" + textwrap.dedent(text).lstrip("\n"))


def outputs(path, environments=(), **parameters):
    """Of a template whose outputs need no resource."""
    graph = hot.build(hot.load(path, environments, parameters), CONTEXT)
    assert list(graph.problems) == []
    return reveal(dict(graph.outputs))


def problems(path, environments=(), **parameters):
    with pytest.raises(hotplate.InputError) as caught:
        hotplate.validate(path, environments=environments, parameters=parameters)
    return caught.value.problems


def problem(path, environments=(), **parameters):
    [only] = problems(path, environments, **parameters)
    return only


def document(version, snippets, **sections):
    """A template with an output for each snippet, named by its position."""
    listed = {str(at): {"value": snippet} for at, snippet in enumerate(snippets)}
    return {"heat_template_version": version, **sections, "outputs": listed}


FAULT = "(a fault)"


def evaluate(version, snippet, **sections):
    source = hot.Source("t.json", {"t.json": json.dumps(document(version, [snippet], **sections))})
    graph = hot.build(source, CONTEXT)
    return graph.outputs["0"] if is_constant(graph.outputs["0"]) and not graph.problems else FAULT

"""A secret is at rest in the clear only where no one else can read it. Anywhere else it needs a key."""

from collections.abc import Iterable

from hotplate import engine, hot
from hotplate.hot import type_index
from hotplate.hot.secret_inputs import has_written_secret
from hotplate.model.abilities import Guarded
from hotplate.model.errors import HotplateError
from hotplate.model.records import Phase, Record, StackRecord
from hotplate.model.scrub import has_password
from hotplate.model.values import leaves
from .validation import offline_graph


def is_given(source: "hot.Source") -> bool:
    """Whether a secret is among a stack's files and parameters."""
    return _in_source(source)[0]


def is_given_or_made(source: "hot.Source") -> bool:
    return any(_in_source(source))


def _in_source(source: "hot.Source") -> tuple[bool, bool]:
    texts = (leaf for leaf in leaves(source.to_json()) if isinstance(leaf, str))
    if any(map(has_password, texts)) or has_written_secret(source):
        return True, False
    try:
        return engine.secrets_in(offline_graph(source))
    except HotplateError:  # the plan will say what is wrong with it
        return False, False


def is_held(stack: StackRecord, records: Iterable[Record]) -> bool:
    """Whether a stack's state has any."""
    sources = [hot.Source.from_json(source) for source in (stack.source, stack.last_good_source) if source]
    for entry in (*stack.earlier, *stack.snapshots):
        sources.append(hot.Source.from_shared(entry["source"], stack.texts))
    return any(map(_has_secret, records)) or any(stack.secrets) or any(map(is_given, sources))


def _has_secret(record: Record) -> bool:
    if any(record.inputs.get(path[0], record.metadata) not in ("", {}) for path in record.secret_paths):
        return True
    if (kind := type_index.find_type(record.type) if record.phase is not Phase.SCOPE else None) is None:
        return False
    consumed = (name for name, entry in kind.attributes.items() if entry.secret)
    is_consumed = any(key.startswith(f'["{name}"') for name in consumed for key in record.attributes)
    return is_consumed or Guarded.of(kind(record.inputs)).makes_secret()

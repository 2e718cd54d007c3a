"""The `yaql` function, within limits. The library takes long to load, so that waits for its first use."""

import json
import threading
from functools import cache, lru_cache, partial
from typing import Any

from hotplate.hosts.confined import OutOfTime

from . import limits
from .functions import expect
from .patterns import bounded
from .yaql_limits import OverLimit, metered, watched

_USES_PATTERNS = ("regex", "matches", "=~", "!~")
_lock = threading.Lock()  # the parser keeps state


@cache
def _library() -> tuple[Any, Any]:
    import collections.abc  # noqa: F401  (some releases of yaql use it without importing it)

    import yaql
    from yaql.language import contexts, conventions

    class Watched(contexts.Context):  # type: ignore[misc]
        @staticmethod
        def _import_function_definition(definition: Any) -> Any:
            copy = definition.clone()
            copy.payload = watched(definition.payload)
            return copy

    options = {"yaql.limitIterators": limits.YAQL_ITEMS, "yaql.memoryQuota": limits.CHARACTERS}
    context = yaql.create_context(context=Watched(convention=conventions.CamelCaseConvention()))
    return yaql.YaqlFactory().create(options), context


@lru_cache(maxsize=256)
def parse(expression: str) -> Any:
    """Raises ValueError."""
    with _lock:
        engine, _ = _library()
        try:
            return engine(expression)
        except Exception as error:
            raise ValueError(f"the expression is not valid: {error}") from None


def evaluate(argument: Any) -> Any:
    expression = expect(argument["expression"], str, "the expression")
    work = partial(_run, parse(expression), argument.get("data", {}))
    return bounded(work) if any(word in expression for word in _USES_PATTERNS) else work()


def _run(statement: Any, data: Any) -> Any:
    try:
        with metered():
            return _as_data(statement.evaluate({"data": data}, _library()[1].create_child_context()))
    except OverLimit as error:
        raise limits.TooMuch(str(error)) from None
    except (limits.TooMuch, OutOfTime):
        raise
    except Exception as error:  # an expression can raise anything that Python can
        raise ValueError(_cause(error)) from None


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"there is no key {error}"
    return (
        "a collection is empty"
        if isinstance(error, StopIteration)
        else str(error)[:300] or type(error).__name__
    )


def _as_data(value: Any) -> Any:
    """As it would be after a trip through JSON. Sets are sorted, so that two runs agree."""

    def spell(odd: Any) -> Any:
        if isinstance(odd, set | frozenset):
            return sorted(odd, key=lambda item: (type(item).__name__, item))
        if hasattr(odd, "isoformat"):
            return odd.replace(tzinfo=None).isoformat(timespec="microseconds")
        raise ValueError(f"its result holds a {type(odd).__name__}, which is not data")

    limits.check_size(value)
    return json.loads(json.dumps(value, default=spell, allow_nan=False, ensure_ascii=False).encode().decode())

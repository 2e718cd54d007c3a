"""The `yaql` function, within limits. The library takes long to load, so that waits for its first use."""

import json
import threading
from functools import cache, lru_cache
from typing import Any

from hotplate.files.confined import OutOfTime
from . import limits
from .functions import expect
from .patterns import bounded
from .yaql_limits import OverLimit, start_meter, watched

_USES_PATTERNS = ("regex", "matches", "=~", "!~")
_lock = threading.Lock()  # the parser keeps state


@cache
def _library() -> tuple[Any, Any]:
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


class Expression:
    """Raises ValueError."""

    def __init__(self, text: str) -> None:
        self.text = text
        with _lock:
            engine, _ = _library()
            try:
                self.statement = engine(text)
            except Exception as error:
                raise ValueError(f"the expression is not valid: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        """The worker parses it on arrival, so loading the library does not count against its time."""
        return parse, (self.text,)


@lru_cache(maxsize=256)
def parse(text: str) -> Expression:
    return Expression(text)


def evaluate(argument: Any) -> Any:
    text = expect(argument["expression"], str, "the expression")
    given = parse(text), argument.get("data", {})
    return bounded(_run, *given) if any(word in text for word in _USES_PATTERNS) else _run(*given)


def _run(expression: Expression, data: Any) -> Any:
    start_meter()
    try:
        return _as_data(expression.statement.evaluate({"data": data}, _library()[1].create_child_context()))
    except OverLimit as error:
        raise limits.TooMuch(str(error)) from None
    except (limits.TooMuch, OutOfTime):
        raise
    except KeyError as error:
        raise ValueError(f"there is no key {error}") from None
    except StopIteration:
        raise ValueError("a collection is empty") from None
    except Exception as error:  # an expression can raise anything that Python can
        raise ValueError(str(error)[:300] or type(error).__name__) from None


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

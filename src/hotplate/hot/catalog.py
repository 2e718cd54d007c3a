"""Which functions each template version has, and how each is written."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from hotplate.model.classes import dataclass
from hotplate.model.errors import closest
from . import functions as pure
from . import limits, yaql_function

FIRST, SECOND, NEVER = "2013-05-23", "2014-10-16", "9999"


@dataclass(frozen=True)
class Function:
    name: str
    usage: str
    compute: Callable[[Any], Any] | None = None  # None if the compiler must do it
    since: str = FIRST
    until: str = NEVER  # the first version that lacks it
    items: tuple[int, int] | None = None  # the least and most, if the argument is a list
    keys: tuple[str, ...] = ()  # those required, if the argument is a map
    optional: tuple[str, ...] | None = None  # the others allowed; None for any
    inspects: int | None = None
    successor: str | None = None

    def check(self, argument: Any) -> None:
        """Raises ValueError unless the argument has the right outline."""
        if self.items and not (
            isinstance(argument, list) and self.items[0] <= len(argument) <= self.items[1]
        ):
            raise ValueError(f"the argument must be {self.usage}")
        if self.keys or self.optional:
            if not isinstance(argument, dict) or not all(key in argument for key in self.keys):
                raise ValueError(f"the argument must be {self.usage}")
            allowed = (*self.keys, *(self.optional or ()))
            for key in argument if self.optional is not None else ():
                if key not in allowed:
                    raise ValueError(f"it has no key '{key}'; {closest(key, allowed) or 'remove it'}")

    def __call__(self, argument: Any) -> Any:
        assert self.compute
        self.check(argument)
        with limits.metered():
            result = self.compute(argument)
            limits.check_size(result)
        return result


def _replace(name: str, since: str, until: str = NEVER, **options: bool) -> Function:
    compute, usage = partial(pure.str_replace, **options), "{template: TEXT, params: MAP}"
    return Function(name, usage, compute, since, until, keys=("template", "params"))


def _repeat(since: str, until: str = NEVER, **options: bool) -> Function:
    compute, usage = partial(pure.repeat, **options), "{for_each: {PLACEHOLDER: LIST}, template: VALUE}"
    return Function("repeat", usage, compute, since, until, keys=("for_each", "template"))


def _oldest(name: str, usage: str, compute: Any, successor: str, count: int = 0) -> Function:
    return Function(
        name, usage, compute, until=SECOND, items=(count, count) if count else None, successor=successor
    )


TWO, MANY = (2, 2), (2, limits.VALUES)
_join_one = partial(pure.list_join, structures=False)
GET_PARAM = Function("get_param", "NAME, or [NAME, KEY, ...]")
YAQL = Function(
    "yaql",
    "{expression: TEXT, data: VALUE}",
    yaql_function.evaluate,
    "2016-10-14",
    keys=("expression",),
    optional=("data",),
)
CONTAINS = Function("contains", "[VALUE, LIST]", pure.contains, "2017-09-01", items=TWO)

FUNCTIONS = (
    GET_PARAM,
    Function("get_resource", "the name of a resource"),
    Function("get_attr", "[RESOURCE, ATTRIBUTE, KEY, ...]", until="2015-10-15", items=MANY),
    Function("get_attr", "[RESOURCE, ATTRIBUTE, KEY, ...]", since="2015-10-15", items=(1, limits.VALUES)),
    Function("get_file", "a path or a URL"),
    Function("resource_facade", "metadata, deletion_policy or update_policy"),
    Function("if", "[CONDITION, IF_TRUE, IF_FALSE]", since="2016-10-14", until="2021-04-16", items=(3, 3)),
    Function("if", "[CONDITION, IF_TRUE, IF_FALSE]", since="2021-04-16", items=(2, 3)),
    Function("list_join", "[DELIMITER, LIST]", _join_one, until="2015-10-15", items=TWO),
    Function("list_join", "[DELIMITER, LIST, ...]", pure.list_join, "2015-10-15", items=MANY),
    _replace("str_replace", FIRST, "2015-10-15", structures=False),
    _replace("str_replace", "2015-10-15"),
    _replace("str_replace_strict", "2017-02-24", strict=True),
    _replace("str_replace_vstrict", "2017-09-01", strict=True, full=True),
    _repeat("2015-04-30", "2016-10-14", maps=False, pairs=False),
    _repeat("2016-10-14", "2017-09-01", pairs=False),
    _repeat("2017-09-01"),
    Function("digest", "[ALGORITHM, TEXT]", pure.digest, "2015-04-30", items=TWO),
    Function(
        "str_split",
        "[DELIMITER, TEXT] or [DELIMITER, TEXT, INDEX]",
        pure.str_split,
        "2015-10-15",
        items=(2, 3),
    ),
    Function("map_merge", "a list of maps", pure.map_merge, "2016-04-08", inspects=2),
    Function("map_replace", "[MAP, {keys: MAP, values: MAP}]", pure.map_replace, "2016-10-14", items=TWO),
    YAQL,
    Function("filter", "[VALUES, LIST]", pure.filter_out, "2017-02-24", items=TWO),
    Function(
        "make_url", "a map with the parts of a URL", pure.make_url, "2017-09-01", optional=pure.URL_PARTS
    ),
    Function("list_concat", "a list of lists", pure.list_concat, "2017-09-01", inspects=2),
    Function("list_concat_unique", "a list of lists", pure.list_concat_unique, "2017-09-01"),
    CONTAINS,
    Function(
        "Fn::Select",
        "[INDEX, LIST]",
        pure.fn_select,
        until="2015-10-15",
        items=TWO,
        inspects=2,
        successor="a path in get_param or get_attr",
    ),
    _oldest("Ref", "the name of a resource or a parameter", None, "get_resource or get_param"),
    _oldest("Fn::GetAZs", "a region", None, "a parameter"),
    _oldest("Fn::ResourceFacade", "Metadata, DeletionPolicy or UpdatePolicy", None, "resource_facade"),
    _oldest("Fn::Join", "[DELIMITER, LIST]", _join_one, "list_join", 2),
    _oldest("Fn::Split", "[DELIMITER, TEXT]", pure.fn_split, "str_split", 2),
    _oldest("Fn::Replace", "[MAP, TEXT]", pure.fn_replace, "str_replace", 2),
    _oldest("Fn::Base64", "text", pure.fn_base64, "the text itself"),
    _oldest(
        "Fn::MemberListToMap",
        "[KEY_NAME, VALUE_NAME, LIST]",
        pure.fn_member_list_to_map,
        "a json parameter",
        3,
    ),
)
CONDITION_FUNCTIONS = (
    GET_PARAM,
    Function("equals", "[VALUE, VALUE]", pure.equals, items=TWO),
    Function("not", "a condition"),
    Function("and", "a list of two or more conditions", items=MANY),
    Function("or", "a list of two or more conditions", items=MANY),
    YAQL,
    CONTAINS,
)


@cache
def functions_of(version: str, in_condition: bool = False) -> dict[str, Function]:
    listed = CONDITION_FUNCTIONS if in_condition else FUNCTIONS
    return {function.name: function for function in listed if function.since <= version < function.until}


# The earliest form of each, for explaining why a version does not have it.
EVERY_FUNCTION = {function.name: function for function in reversed(FUNCTIONS)}

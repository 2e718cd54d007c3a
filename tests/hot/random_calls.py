"""Seeded random calls of every function that computes, most of them valid."""

import random

WORDS = [
    "",
    "a",
    "b",
    "ab",
    "ba",
    "aba",
    "$x",
    "$x1",
    "%k%",
    ",",
    "a,b",
    " a b ",
    "é",
    "1",
    "-1",
    "a/b:c",
    '"',
    "\n",
]
SCALARS = [None, True, False, 0, 1, -1, 2, 1.5]
YAQL = [
    "$.data",
    "$.data.len()",
    "$.data.distinct()",
    "$.data.flatten()",
    "str($.data)",
    "$.data.reverse().take(2)",
    "$.data.first()",
    "$.data.where($ != null)",
]


class Calls:
    """Odd values go through a parameter, since Heat would refuse the whole template for one in plain sight."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.hidden_away = []

    def pick(self, options):
        return self.random.choice(options)

    def some(self, make, most=3, least=0):
        return [make() for _ in range(self.random.randint(least, most))]

    def word(self):
        return self.pick(WORDS)

    def key(self):
        return self.pick(WORDS[1:])

    def data(self, depth=2):
        roll = self.random.random()
        if depth and roll < 0.2:
            return self.some(lambda: self.data(depth - 1))
        if depth and roll < 0.4:
            return {self.key(): item for item in self.some(lambda: self.data(depth - 1))}
        return self.word() if roll < 0.75 else self.pick(SCALARS)

    def indirect(self, value):
        self.hidden_away.append(value)
        return {"get_param": ["values", len(self.hidden_away) - 1]}

    def of(self, kind, depth):
        roll = self.random.random()
        if roll < 0.08:
            return self.indirect(self.data())
        if depth and roll < 0.35:
            return self.call(self.pick(GIVES[kind]), depth - 1)
        if kind is str:
            return "".join(self.some(self.word))
        if kind is list:
            return self.some(self.pick([self.word, self.data]))
        return {self.key(): item for item in self.some(self.data)}

    def call(self, name, depth=2):
        def text():
            return self.of(str, depth)

        def items():
            return self.of(list, depth)

        def mapping():
            return self.of(dict, depth)

        def replacement():
            params = {self.key(): value for value in self.some(self.data)}
            wanted = "".join(self.some(lambda: self.pick([*params, self.word()]), 8))
            return {"template": self.pick([wanted, wanted, text()]), "params": params}

        def url():
            parts = ("scheme", "username", "password", "host", "path", "fragment")
            made = {part: self.indirect(self.word()) for part in parts if self.random.random() < 0.6}
            if self.random.random() < 0.4:
                made["port"] = self.indirect(self.pick([80, "443", 0, 65536, "a"]))
            if self.random.random() < 0.4:
                made["query"] = {self.key(): self.pick([self.word(), 1, True]) for _ in range(2)}
            return made

        arguments = {
            "get_param": lambda: [
                *self.indirect(self.data(3))["get_param"],
                *self.some(lambda: self.pick([self.key(), 0, 1, -1]), 2),
            ],
            "list_join": lambda: [text(), *self.some(items, least=1)],
            "str_replace": replacement,
            "str_replace_strict": replacement,
            "str_replace_vstrict": replacement,
            "str_split": lambda: [
                self.pick([",", "a", " ", self.word()]),
                text(),
                *self.some(lambda: self.pick([0, 1, -1, "0", "x"]), 1),
            ],
            "digest": lambda: [self.pick(["md5", "sha1", "SHA256", "sha512", "none"]), text()],
            "repeat": lambda: {
                "template": self.data(),
                "for_each": {
                    self.key(): self.pick([self.some(self.word), self.some(self.word), None, {"k": 1}])
                    for _ in range(self.random.randint(1, 2))
                },
                "permutations": self.random.random() < 0.7,
            },
            "map_merge": lambda: self.some(mapping),
            "map_replace": lambda: [
                mapping(),
                {"keys": {self.key(): self.key() for _ in range(4)}, "values": mapping()},
            ],
            # Heat never evaluates the first argument if the second is empty, so it must not be a faulty call.
            "filter": lambda: [self.of(list, 0), items()],
            "list_concat": lambda: self.some(items),
            "list_concat_unique": lambda: self.some(items),
            "contains": lambda: [self.data(1), self.pick([items, items, text])()],
            "make_url": url,
            "yaql": lambda: {"expression": self.pick(YAQL), "data": items()},
            "if": lambda: [self.condition(2), *self.some(self.data, 2, least=1)],
        }
        return {name: arguments[name]()}

    def condition(self, depth):
        name = self.pick(["equals", "not", "and", "or"] if depth else ["equals"])
        if name == "equals":
            return {name: [self.pick(["a", 1, True, 1.0, "1", [1], None]) for _ in range(2)]}
        return {
            name: self.condition(depth - 1)
            if name == "not"
            else self.some(lambda: self.condition(depth - 1), least=2)
        }

    def parameters(self):
        return {"values": {"type": "json", "default": self.hidden_away}}


GIVES = {
    str: ["list_join", "str_replace", "digest", "make_url"],
    list: ["repeat", "filter", "list_concat", "list_concat_unique", "str_split"],
    dict: ["map_merge", "map_replace"],
}
NAMES = [
    *GIVES[str],
    *GIVES[list],
    *GIVES[dict],
    "get_param",
    "str_replace_strict",
    "str_replace_vstrict",
    "contains",
    "yaql",
    "if",
]

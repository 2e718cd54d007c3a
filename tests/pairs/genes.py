"""Seeded choices that can be changed a few at a time, so that one valid file leads to the next."""

import random


class Genes:
    """A function that draws from these makes a file. Whatever it is offered, the file must be valid."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._chosen = {}
        self._offered = {}

    def __call__(self, key, *options):
        """The choice made earlier while it is still on offer. Otherwise the first is the likeliest."""
        self._offered[key] = options
        if self._chosen.get(key, self) not in options:
            self._chosen[key] = options[0] if self._random.random() < 0.3 else self._random.choice(options)
        return self._chosen[key]

    def maybe(self, prefix, **options):
        """Properties that are each left out, or given one of their values."""
        drawn = {name: self(f"{prefix}.{name}", None, *values) for name, values in options.items()}
        return {name: value for name, value in drawn.items() if value is not None}

    def distinct(self, key, owners, *options):
        """A value for each owner, no two the same. A change swaps them as readily as it makes new ones."""
        orders = [
            tuple(random.Random(number).sample(options, len(options))) for number in range(3 * len(options))
        ]
        return dict(zip(owners, self(key, *dict.fromkeys([options, *orders])), strict=False))

    def mutate(self):
        open_keys = sorted(key for key, options in self._offered.items() if len(options) > 1)
        count = min(len(open_keys), self._random.choice([1, 2, 3, 5, 8]))
        for key in self._random.sample(open_keys, count):
            others = [option for option in self._offered[key] if option != self._chosen[key]]
            self._chosen[key] = self._random.choice(others or self._offered[key])
        self._offered = {}


def walk(seed, make):
    """Endless files, each differing from the one before."""
    genes, last = Genes(seed), None
    while True:
        if (made := make(genes)) != last:
            yield made
        last = made
        genes.mutate()

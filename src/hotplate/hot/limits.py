"""How much a template may ask for. docs/templates.md lists these."""

from .types.sizes import CHARACTERS, VALUES, TooMuch, check_length, check_size

__all__ = ["CHARACTERS", "VALUES", "TooMuch", "check_length", "check_size"]

FILES = 2_000
TOTAL_BYTES = 64 * 2**20
NESTING = 32
RESOURCES = 50_000
REPEATS = 50_000
GROUP_SCALE = 32  # how many times larger than one value a whole group may be
YAQL_ITEMS = 10_000
YAQL_SECONDS = 1.0
FETCH_SECONDS = 30

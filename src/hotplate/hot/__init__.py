"""The front end for Heat's templates: `load` reads the files, and `build` makes a graph of them."""

from .bundle import Bundle, load_bundle
from .context import Context
from .environment import directives_of
from .loader import amend, load, load_from_heat
from .schemas import SCOPE_TYPES
from .source import Source
from .stack import build

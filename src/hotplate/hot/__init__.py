"""The front end for Heat's templates: `load` reads the files, and `build` makes a graph of them."""

from .context import Context
from .gather import load
from .schemas import scope_types
from .source import Source
from .stack import build

__all__ = ["Context", "Source", "build", "load", "scope_types"]

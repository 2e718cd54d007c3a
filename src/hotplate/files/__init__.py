"""Reading text and YAML as people really save them. Every fault is an InputError with its place."""

from .located import Map, Seq, place_of, plain
from .scripts import clean_script
from .text import MAX_FILE_BYTES, decode, read_bytes, read_text
from .yaml_loader import HOT, SALT, Dialect, parse_yaml, refuse_odd_spaces

__all__ = [
    "HOT",
    "MAX_FILE_BYTES",
    "SALT",
    "Dialect",
    "Map",
    "Seq",
    "clean_script",
    "decode",
    "parse_yaml",
    "place_of",
    "plain",
    "read_bytes",
    "read_text",
    "refuse_odd_spaces",
]

"""Reading text and YAML as people really save them. Every fault is an InputError with its place."""

from .located import Map, Seq, as_map, merge, place_of, plain
from .scalars import HOT, SALT, Dialect
from .scripts import clean_script
from .text import MAX_FILE_BYTES, decode, read_bytes, read_text
from .yaml_loader import parse_yaml, refuse_odd_spaces

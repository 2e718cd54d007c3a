"""Prints docs/types.md. Run it with `make docs`."""

from hotplate.reference.markdown import page

print(page(), end="")

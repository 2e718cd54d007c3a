"""Prints docs/types.md. Run it with `make docs`."""

from hotplate.hot.reference.markdown import page

print(page(), end="")

"""Functions for OpenStack, from Hotplate. `hotplate salt list glancev2` shows them."""

from .. import adapter

adapter.offer_functions(globals())

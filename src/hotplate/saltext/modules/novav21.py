"""Functions for OpenStack, from Hotplate. `hotplate salt list novav21` shows them."""

from .. import adapter

adapter.offer_functions(globals())

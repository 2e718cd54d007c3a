"""States for OpenStack, from Hotplate. `hotplate salt list heat` shows them."""

from .. import adapter

adapter.offer_states(globals())

"""States for OpenStack, from Hotplate. `hotplate salt list glanceng` shows them."""

from .. import adapter

adapter.offer_states(globals())

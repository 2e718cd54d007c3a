"""States for OpenStack, from Hotplate. `hotplate salt list heat` shows them."""

from hotplate.saltext import adapter

adapter.offer_states(globals())

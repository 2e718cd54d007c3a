"""States for OpenStack, from Hotplate. `hotplate salt list neutronv2` shows them."""

from hotplate.saltext import adapter

adapter.offer_states(globals())

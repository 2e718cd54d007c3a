"""States for OpenStack, from Hotplate. `hotplate salt list novav21` shows them."""

from hotplate.saltext import adapter

adapter.offer_states(globals())

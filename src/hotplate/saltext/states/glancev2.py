"""States for OpenStack, from Hotplate. `hotplate salt list glancev2` shows them."""

from hotplate.saltext import adapter

adapter.offer_states(globals())

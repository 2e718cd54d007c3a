"""States for OpenStack, from Hotplate. `hotplate salt list novang` shows them."""

from hotplate.saltext import adapter

adapter.offer_states(globals())

"""States for OpenStack, from Hotplate. `hotplate salt list keystonev3` shows them."""

from hotplate.saltext import adapter

adapter.offer_states(globals())

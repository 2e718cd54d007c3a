"""States for OpenStack, from Hotplate. `hotplate salt list cinderv3` shows them."""

from hotplate.saltext import adapter

adapter.offer_states(globals())

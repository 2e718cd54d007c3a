"""States for OpenStack, from Hotplate. `hotplate salt list cinderv3` shows them."""

from .. import adapter

adapter.offer_states(globals())

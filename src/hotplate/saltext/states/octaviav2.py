"""States for OpenStack, from Hotplate. `hotplate salt list octaviav2` shows them."""

from hotplate.saltext import adapter

adapter.offer_states(globals())

"""Every kind of object, each implemented once. A module is found by being here: see `registry`."""

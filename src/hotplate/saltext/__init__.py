"""The Salt extension. Salt finds `states`, `modules` and `clouds` here through the entry point `salt.loader`."""

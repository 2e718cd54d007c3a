"""Projects, users, roles, and who has which role where."""

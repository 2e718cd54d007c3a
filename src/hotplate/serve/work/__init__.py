"""Carrying out what requests have asked for, and keeping the ledger in step with the state."""

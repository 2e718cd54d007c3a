"""What every route has in common: who may ask, how much, and the form of a refusal."""

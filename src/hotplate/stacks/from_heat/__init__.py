"""Stacks that Heat made: looking at them, adopting them, and making Heat let go."""

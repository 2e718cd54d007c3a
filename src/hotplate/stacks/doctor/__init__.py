"""`hotplate doctor`: what a cloud can do for you, found out by reading alone."""

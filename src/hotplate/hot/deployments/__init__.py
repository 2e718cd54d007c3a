"""Getting a software deployment to its guest, and the reply back. The types are in `types/deployment.py`."""

"""The OS::Heat types, which have no object in a cloud."""

"""Writing a live project down as a template. It follows the types' declarations, and only reads the cloud."""

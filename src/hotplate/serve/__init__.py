"""Heat's API, over the public Python API. Only `hotplate serve` imports this. See docs/serve.md."""

"""The types that few stacks have, which are imported only when one of them is named."""

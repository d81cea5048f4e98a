"""A conversation as a file, with what its user sees of it and no more."""

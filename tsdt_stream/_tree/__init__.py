"""The served tree: small, flat, and apart from the state of the search."""

"""TSDT and Fast-TSDT as published: a search over whole trees, in which no row is replayed."""

"""Saved models: a versioned archive of JSON and plain arrays, with no pickle in it."""

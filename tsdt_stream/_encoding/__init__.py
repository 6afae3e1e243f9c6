"""Encoding: from rows of any shape to columns of numbers."""

"""From the rows in a tree's leaves to its figures and outputs."""

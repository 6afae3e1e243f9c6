"""Load and crash tests, on loopback. docs/operations.md has their method and results."""

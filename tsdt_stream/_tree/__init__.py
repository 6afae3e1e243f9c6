"""A finished tree: its structure, predictions, JSON and exports. It holds no rows."""

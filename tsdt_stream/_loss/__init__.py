"""The losses. The search, the leaves, polishing and the drift test know them only by `losses`."""

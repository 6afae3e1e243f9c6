"""The search for the best tree: selection, simulation, expansion and backpropagation."""

"""The terms of the interface: its items, answers, parameters, limits and refusals."""

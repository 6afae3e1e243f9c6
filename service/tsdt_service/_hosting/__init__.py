"""Keeps models in memory, and gives each request its turn and its memory."""

"""Reads a request's body, which is JSON or Arrow, within its limits."""

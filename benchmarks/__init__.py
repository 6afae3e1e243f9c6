"""Benchmarks, run as `python -m benchmarks`. docs/benchmarks.md has their method and results."""

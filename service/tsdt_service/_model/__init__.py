"""A hosted model in memory. Nothing here reads a clock or a disk, so a replay is exact."""

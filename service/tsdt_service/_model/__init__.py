"""A hosted model in memory. It reads no clock and no disk, so a replay gives the same model."""

"""The replay window: the latest rows as they came, in bins, and as bitsets."""

"""Events as an Arrow stream."""

"""From rows as users give them to columns of numbers, bins and bitsets."""

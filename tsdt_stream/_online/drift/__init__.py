"""Change: `WindowLength` decides which rows count, and the rest propose or test for it."""

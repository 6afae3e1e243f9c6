"""Every warning about data: what looks wrong in the rows that are learnt or predicted."""

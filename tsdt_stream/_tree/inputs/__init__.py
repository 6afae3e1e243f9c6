"""What a tree was chosen on, and how the rows that it is asked about differ from that."""

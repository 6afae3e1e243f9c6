"""A frozen tree, judged on labelled rows."""

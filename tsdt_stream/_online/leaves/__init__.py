"""A tree with its leaves counted: one interface, for leaves of classes and leaves of means."""

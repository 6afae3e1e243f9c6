"""The HTTP service and the `tsdt` command. Its routes and flags are public; its modules are not."""

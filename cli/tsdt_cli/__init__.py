"""The `tsdt` command. Its flags are public; its modules are not."""

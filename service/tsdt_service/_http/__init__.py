"""The HTTP interface: routes that translate between requests and the registry."""

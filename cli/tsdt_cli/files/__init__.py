"""Files of rows, read by DuckDB in bounded memory, for the `tsdt` command."""

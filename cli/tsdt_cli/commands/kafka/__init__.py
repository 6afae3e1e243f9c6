"""`tsdt send kafka://HOST:PORT/TOPIC`."""

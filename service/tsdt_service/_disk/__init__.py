"""The data folder: an SQLite file for each model, with a snapshot, a log and a history."""

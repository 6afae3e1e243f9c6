"""The default learner: it keeps a window of rows, and searches it in rounds."""

"""The page at `/`: its files, and trees put into the words that it shows."""

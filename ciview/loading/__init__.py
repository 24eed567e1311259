"""Data into the store and out of it: `load`, `pull` and `export`."""

"""The store to polars frames. One question a file, with its SQL beside it."""

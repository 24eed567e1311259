"""The DuckDB file: its schema, batched writes and short-lived connections."""

"""CI history in DuckDB: what is broken, what is flaky, and what got slower."""

"""What came of the decisions in ciview.toml."""

"""ciview's own files: where they are, and how one is replaced safely."""

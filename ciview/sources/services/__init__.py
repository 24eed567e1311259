"""CI services, as a stream of documents."""

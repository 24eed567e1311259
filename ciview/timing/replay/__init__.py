"""A policy, tried on the history. docs/replay.md explains the method."""

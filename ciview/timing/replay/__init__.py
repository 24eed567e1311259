"""A policy, tried on the history. docs/replay.md explains the method."""

from ciview.timing.replay.view import replay

__all__ = ["replay"]

"""What all the analysis shares: the shapes of frames, the declaration of a view, filters and small statistics."""

from ciview.frames.columns import flag, integer, number, text, texts, time
from ciview.frames.scope import Scope, matches
from ciview.frames.shape import Shape
from ciview.frames.view import View, view

__all__ = ["Scope", "Shape", "View", "flag", "integer", "matches", "number", "text", "texts", "time", "view"]

"""Test reports."""

from ciview.formats.reports import junit

FORMATS = (junit.FORMAT,)

"""Notebooks to HTML, and frames to text."""

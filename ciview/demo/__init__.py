"""A seeded simulator of a project's CI. It knows the truth, so it also tests the analysis."""

from ciview.demo.building import build, build_world, demo_database
from ciview.demo.project import simulate
from ciview.demo.scenario import read_scenario

__all__ = ["build", "build_world", "demo_database", "read_scenario", "simulate"]

"""A seeded simulator of a project's CI. It knows the truth, so it also tests the analysis."""

from ciview.demo.building import DATABASE, build, build_world
from ciview.demo.project import simulate
from ciview.demo.scenario import Scenario, read_scenario
from ciview.demo.world import World

__all__ = ["DATABASE", "Scenario", "World", "build", "build_world", "read_scenario", "simulate"]

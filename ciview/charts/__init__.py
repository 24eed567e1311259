"""What notebooks draw with: one theme, the charts that several share, and tables and sentences that keep text as text.

Chart functions take polars frames and return plain Altair objects, to be changed like any other.
"""

from ciview.charts.assets import setup
from ciview.charts.choices import choose, controls
from ciview.charts.drawing import show
from ciview.charts.levels import step_multiples, step_size
from ciview.charts.page import excerpt, figures, header, say, top
from ciview.charts.pickers import picker
from ciview.charts.shared import build_bars, cluster_timeline, outcome_grid, rate_intervals
from ciview.charts.tables import table
from ciview.charts.theme import COLOURS, count_axis, outcome_colour, series_name, time_axis, time_tip
from ciview.text.figures import count, percent, short_commit

__all__ = [
    "COLOURS",
    "build_bars",
    "choose",
    "cluster_timeline",
    "controls",
    "count",
    "count_axis",
    "excerpt",
    "figures",
    "header",
    "outcome_colour",
    "outcome_grid",
    "percent",
    "picker",
    "rate_intervals",
    "say",
    "series_name",
    "setup",
    "short_commit",
    "show",
    "step_multiples",
    "step_size",
    "table",
    "time_axis",
    "time_tip",
    "top",
]

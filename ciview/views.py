"""The one list of views. Each is declared beside its function, with its grain, columns and filters."""

from ciview.benchmarks.views import benchmarks, changes, compare, levels
from ciview.clusters.warnings import warnings
from ciview.flakiness.costs import costs
from ciview.flakiness.fixes import fixes
from ciview.flakiness.rates import flakiness
from ciview.flakiness.untested import untested
from ciview.review.breakages import breakages
from ciview.review.clusters import clusters
from ciview.review.commits import builds, commits
from ciview.review.decisions.views import decisions
from ciview.review.executions import executions
from ciview.review.failures import failures
from ciview.review.policy.quarantine import quarantine
from ciview.review.policy.transitions import transitions
from ciview.review.policy.views import blockers, issues, policy
from ciview.review.replay import replay
from ciview.review.run_summary import run_annotations, run_jobs, run_summary
from ciview.review.runners import runners
from ciview.review.summary import summary
from ciview.review.trends.periods import trends
from ciview.review.trends.repairs import repairs
from ciview.review.trends.scorecard import scorecard
from ciview.review.trends.spells import flaky_spells
from ciview.review.triage.categories import triage
from ciview.review.trunk import trunk
from ciview.timeline.configs import configs
from ciview.timing.spend import spend
from ciview.timing.waits import waits

VIEWS = {
    view.name: view
    for view in (
        *(trunk, summary, flakiness, failures, breakages, fixes, decisions, costs, clusters, warnings),
        *(changes, compare, benchmarks, levels),
        *(spend, waits, replay),
        *(commits, builds, configs, runners, untested, executions),
        *(triage, run_summary, run_jobs, run_annotations),
        *(policy, transitions, issues, quarantine, blockers),
        *(trends, repairs, flaky_spells, scorecard),
    )
}
# Those that the command line offers, and those that SQL can read as tables.
SHOWN = [name for name, view in VIEWS.items() if view is not executions]  # Its argument is a frame.
IN_SQL = [name for name in SHOWN if VIEWS[name] not in (compare, triage)]  # These need to be told a commit.

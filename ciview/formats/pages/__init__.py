"""Text copied from web pages, for people who have the page and nothing else."""

from ciview.formats.pages import benchmark_comments, policy_issues, run_summary

FORMATS = (run_summary.FORMAT, policy_issues.FORMAT, benchmark_comments.FORMAT)

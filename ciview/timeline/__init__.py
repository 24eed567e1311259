"""One project's commits, runs, jobs, configs and executions, in order, and where each series passed."""

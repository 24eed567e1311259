"""The test policy: each series' state, and the issues, quarantine and blockers that follow."""

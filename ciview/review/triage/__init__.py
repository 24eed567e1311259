"""What is not green on one commit, and whether the commit must answer for it."""

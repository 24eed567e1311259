"""What a reviewer asks: of the week, of a commit, of a run, and of the test policy."""

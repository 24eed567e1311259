"""Where bytes come from: files and archives, git, and the CI services."""

"""Where CI's time and money go, and what a change of policy would win."""

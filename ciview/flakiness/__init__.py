"""Rates and verdicts, the builds that failures lost, and the fixes that win them back."""

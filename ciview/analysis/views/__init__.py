"""The views: findings, narrowed to a scope, with the most important rows first. docs/views.md lists their columns."""

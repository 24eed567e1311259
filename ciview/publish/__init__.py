"""A pull request's comment and the tracking issues on GitHub: what should be there, what is, and the difference."""

from ciview.publish.comment import pull_request_comment
from ciview.publish.github import Repository, choose_repository
from ciview.publish.plans import plan_comment, plan_issues

__all__ = ["Repository", "choose_repository", "plan_comment", "plan_issues", "pull_request_comment"]

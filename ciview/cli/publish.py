"""`ciview publish`."""

from __future__ import annotations

from contextlib import closing
from typing import Annotated

import typer
from typer import Argument, Option

from ciview.cli.options import Db, Project, SettingsFile, history
from ciview.cli.show import Rules
from ciview.cli.terminal import say, warn
from ciview.errors import CiviewError
from ciview.settings import settings_for
from ciview.text.figures import count

_REPOSITORY = "github:OWNER/REPO or a web address. Default: the GitHub source in ciview.toml, else $GITHUB_REPOSITORY."


def publish(
    repository: Annotated[str | None, Argument(help=_REPOSITORY, show_default=False)] = None,
    pr: Annotated[int | None, Option(metavar="N", min=1, help="Keep the comment on this pull request.")] = None,
    issues: Annotated[bool, Option("--issues", help="Keep the tracking issues. The default without --pr.")] = False,
    rules: Rules = None,
    max_new_issues: Annotated[int, Option(metavar="N", min=0, help="Open at most this many, the worst first.")] = 5,
    apply: Annotated[bool, Option("--apply", help="Carry the plan out. Without it, nothing is written.")] = False,
    texts: Annotated[bool, Option("--texts", help="Print each text that the plan would write.")] = False,
    api_url: Annotated[str | None, Option(metavar="URL", help="An enterprise server's API.")] = None,
    db: Db = None,
    project: Project = None,
    settings: SettingsFile = None,
) -> None:
    """Keep a pull request's comment and the tracking issues on GitHub up to date.

    It prints its plan, and writes only with --apply. The token comes from GITHUB_TOKEN (or `gh auth token`).
    """
    from ciview.publish import Repository, choose_repository, plan_comment, plan_issues, pull_request_comment
    from ciview.sources.services.address import token_for

    ci = history(db, project, settings)
    address = choose_repository(settings_for(ci.path, settings), repository, api_url)
    comment = pull_request_comment(ci, pr) if pr else None
    wanted = ci.issues(rules) if issues or not pr else None
    for note in ci.notes():
        warn(note)
    try:
        token = token_for(address)
    except CiviewError:
        if apply:
            raise
        token = None
        warn("With no token in GITHUB_TOKEN, GitHub was not asked: this plan assumes that nothing is published yet.")

    with closing(Repository(address, token)) as github:
        plan = plan_comment(pr, comment, github.comments(pr)) if pr and comment else []
        plan += plan_issues(wanted, github.issues(), max_new_issues) if wanted is not None else []
        writes, failed = [step for step in plan if step.request], 0
        for step in plan:
            say(f"{step.verb:<8}{step.subject}")
            if texts and step.request and "body" in step.request.fields:
                say(f"\n{step.request.fields['body']}\n")
            if apply and step.request:
                try:
                    github.send(step.request)
                except CiviewError as error:
                    warn(f"ciview: {error}", "red")
                    failed += 1
                    if github.is_hopeless(error):
                        raise CiviewError("stopped; publishing again will do what is left") from None
    if not writes:
        say(f"Nothing to write to {address}.")
    elif apply:
        say(f"Made {count(len(writes) - failed, 'change')} to {address}{f'; {failed} failed' * bool(failed)}.")
    else:
        say(f"Nothing was written. --apply makes {count(len(writes), 'change')} to {address}.")
    raise typer.Exit(1 if failed else 0)

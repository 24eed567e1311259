"""What CI services write around a job's own output: where steps begin, which one failed, and how the job ended."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ciview.records import Status

# A line that only a service's runner prints, near the top of a log.
_OPENING = re.compile(
    r"^(?:Current runner version: '|##\[(?:group\]Run |section\]Starting: )"  # GitHub Actions, Azure Pipelines
    r"|Running with gitlab-runner \d"
    r"|~~~ (?:Preparing working directory|Running (?:global|agent) environment hook|Running (?:commands|script)$)"
    r"|Worker information\nhostname: |Build system information\nBuild language: "  # Travis CI
    r"|\[Pipeline\] Start of Pipeline|Running as SYSTEM\n(?:.*\n){0,3}Building )",  # Jenkins
    re.MULTILINE,
)
_FAILED_COMMAND = (
    r"##\[error\](?:Process completed with exit code|\S+ exited with code|The process .* failed with exit code)"
    r"|The command .* exited with [1-9]|ERROR: Job failed|(?:🚨 )?Error: The command (?:exited|was interrupted)"
    r"|ERROR: script returned exit code|Build step .* marked build as failure"
    r"|Exited with code (?:exit status )?[1-9]|CircleCI received exit code [1-9]"
)
# The first that a log shows is its status. A job's own last word comes before what one of its steps said.
_ENDINGS: tuple[tuple[Status, str], ...] = (
    ("passed", r"Done\. Your build exited with 0|Job succeeded$|Finished: SUCCESS$|CircleCI received exit code 0$"),
    ("failed", r"Done\. Your build exited with|Finished: (?:FAILURE|UNSTABLE)$|Timeout has been exceeded"),
    ("failed", r"##\[error\].*(?:shutdown signal|maximum execution time|has timed out)"),
    ("cancelled", r"ERROR: Job failed: canceled|Finished: ABORTED$|Done: Job Cancelled|# Received cancellation signal"),
    ("failed", _FAILED_COMMAND),
    ("cancelled", r"##\[error\]The operation was canceled"),
    ("failed", r"##\[error\]|No output has been received|Too long with no output|The job exceeded the maximum"),
    ("passed", r"Cleaning up orphan processes"),
)
_FAILED = re.compile(_FAILED_COMMAND)
_STEP_STARTS = ("##[group]Run ", "##[section]Starting: ", "Post job cleanup.")
_CLEAN_UP = re.compile(
    r"Post job cleanup\.|Cleaning up (?:orphan processes|project directory|file based)|Running after[_ ]script"
    r"|Uploading artifacts for failed job|~~~ (?:Running .*(?:post-command|pre-exit) hook|Uploading artifacts)"
    r"|\[Pipeline\] \{ \(Declarative: Post Actions\)"
)
_WORK_STARTS = ('Executing "step_script" stage', "~~~ Running commands", "~~~ Running script")
_TRAVIS_END = re.compile(r'" (?:failed and )?exited with (\d+)(?:\.| during .*)$')
_LAST_WORDS = ("ERROR: Job failed", "ERROR: script returned", "🚨 Error: The command", "Timeout has been exceeded")

# Lines that the functions below steer by, so that a shortened log must keep them.
STEP_MARKER = (
    r'^(?:##\[(?:group\]Run |section\]Starting)|The command "|Post job cleanup|Running after|~~~ |Executing ")'
)
FAILURE_MARKER = f"^(?:{_FAILED_COMMAND})"
ENDING_MARKER = f"^(?:{'|'.join(line for _, line in _ENDINGS)})"


def opens_a_job(text: str) -> bool:
    return _OPENING.search(text) is not None


def status(kept: str) -> Status | None:
    """How the job ended, if its log says."""
    return next((ending for ending, line in _ENDINGS if re.search(rf"\n(?:{line})", f"\n{kept}", re.MULTILINE)), None)


def failing_part(lines: Sequence[str]) -> list[str]:
    """The output of what failed. Steps that succeed print errors too, and so does cleaning up."""
    return _failed_step(lines) or _failed_travis_commands(lines) or _before_clean_up(lines)


def _failed_step(lines: Sequence[str]) -> list[str]:
    """On GitHub Actions and Azure Pipelines, the first step that failed, less the echo of its script."""
    errors = [index for index, line in enumerate(lines) if line.startswith("##[error]")]
    if not errors:
        return []
    # A step may report errors and still succeed.
    clean_up = next((index for index, line in enumerate(lines) if line == "Post job cleanup."), len(lines))
    errors = [index for index in errors if index < clean_up] or errors
    error = next((index for index in errors if _FAILED.match(lines[index])), errors[-1])
    start = next((index for index in range(error, -1, -1) if lines[index].startswith(_STEP_STARTS)), 0)
    end = error + 1
    while end < len(lines) and lines[end].startswith("##[error]"):
        end += 1
    step = list(lines[start:end])
    if step[0].startswith("##[group]Run ") and "##[endgroup]" in step:
        return step[step.index("##[endgroup]") + 1 :]
    return step


def _failed_travis_commands(lines: Sequence[str]) -> list[str]:
    """Travis carries on after a command fails, so several may have."""
    failed: list[str] = []
    start, command = 0, None
    for index, line in enumerate(lines):
        if line.startswith('The command "'):
            command = line.removeprefix('The command "').partition('" ')[0][:40]
        if command is not None and "exited with" in line and (ended := _TRAVIS_END.search(line)):
            if ended[1] != "0":
                echo = next((i for i in range(index, start, -1) if lines[i].startswith(f"$ {command}")), start)
                failed += lines[echo : index + 1]
            start, command = index + 1, None
    return failed


def _before_clean_up(lines: Sequence[str]) -> list[str]:
    start = next((index for index, line in enumerate(lines) if line.startswith(_WORK_STARTS)), 0)
    end = next((i for i in range(start + 1, len(lines)) if _CLEAN_UP.match(lines[i])), len(lines))
    return [*lines[start:end], *(line for line in lines[end:] if line.startswith(_LAST_WORDS))]

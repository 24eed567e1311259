"""What CI services' APIs say, as records. `ciview pull` and saved replies go through the same functions."""

from ciview.formats.services import buildkite, github, gitlab
from ciview.records import Format

REPLIES = (github.FORMAT, buildkite.FORMAT, gitlab.FORMAT)
FORMATS: tuple[Format, ...] = (
    *REPLIES,
    # These do not say which run they belong to, so the user does, as for a report.
    github.ANNOTATIONS,
    buildkite.ANNOTATIONS,
    gitlab.TEST_REPORT,
)

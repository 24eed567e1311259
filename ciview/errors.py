"""Problems that the user can mend. Their messages are printed as they are, with no traceback."""


class CiviewError(Exception):
    """An input, a request or the database failed."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows."""
        return [str(self)]


class UsageError(CiviewError):
    """An argument or a setting is wrong."""


class FormatError(CiviewError):
    """A file cannot be read. The message gives the cause; the loader adds the file's name."""

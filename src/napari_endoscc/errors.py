"""The two exceptions that end a job without a traceback."""


class EndosccError(Exception):
    """A problem that the user can fix. The message names the file and the cause."""


class Cancelled(Exception):
    """The user cancelled the job."""

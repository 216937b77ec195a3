"""What the library raises on purpose."""


class EdgeMevtError(ValueError):
    """Bad input or a missing tool. The message names the cause, and is fit to show a user."""


class NoReadings(EdgeMevtError):
    """A file is no log at all, as against a log with something wrong in it."""

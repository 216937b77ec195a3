"""The one exception that the library raises on purpose."""


class EdgeMevtError(ValueError):
    """Bad input or a missing tool. The message names the cause, and is fit to show a user."""

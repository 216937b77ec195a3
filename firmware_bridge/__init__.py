"""Moving frames between a board and a host. It knows nothing of models or detection."""


class BridgeError(ValueError):
    """A port, a device or a tool failed. The message names the cause, and is fit to show a user."""

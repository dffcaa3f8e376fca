"""The one error that users are meant to see."""


class InputError(ValueError):
    """The spec, the flags or the data cannot be used. The message names the cause and the fix."""

"""The one exception that users are meant to read."""


class InputError(ValueError):
    """A fault that the user can mend. The message names the cause and the remedy, and is shown without a traceback."""

"""The error that both packages raise for a user's mistake."""


class InputError(ValueError):
    """Bad input. The message names the cause, and the command line shows it without a traceback."""

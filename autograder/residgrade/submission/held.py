"""The outcome that is neither a grade nor a failure of the whole run."""


class Held(Exception):
    """This submission needs a person. The message says why, and it gets no score meanwhile."""

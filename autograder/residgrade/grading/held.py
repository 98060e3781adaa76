"""The outcome that is neither a grade nor a failure of the whole run."""


class Held(Exception):
    """This submission needs a person. The message says why, and it gets no score meanwhile."""

    def __init__(self, reason: str, transient: bool = False) -> None:
        super().__init__(reason)
        self.transient = transient  # the fault is not the submission's, so the next run tries again

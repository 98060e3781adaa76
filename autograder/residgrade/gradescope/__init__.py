"""An autograder for Gradescope: ``archive`` builds the zip, and ``__main__`` runs inside it."""

from residgrade.gradescope.archive import build

__all__ = ["build"]

"""What an instructor can choose about a release."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    prove: bool = True
    sample: bool = False  # draw personal cases from the public sample secret
    drop_marks: bool = False  # let a dropped question take its manual marks with it
    scale_marks: bool | None = None  # whether manual marks follow a change in their points
    database: bool = True  # false for nbgrader's --no-db

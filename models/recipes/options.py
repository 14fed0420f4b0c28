"""What a user may choose about training."""

from typing import NamedTuple


class Options(NamedTuple):
    seed: int = 42
    jobs: int = 1
    # The share of held-out benign rows that may be flagged. None leaves it to the recipe.
    false_alarms: float | None = None

"""What a user may choose about training."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

Result = TypeVar("Result")


class Pool(Protocol):
    """Other processes or machines."""

    size: int
    is_remote: bool

    def threads_each(self, tasks: int) -> int: ...

    def map(self, calls: Sequence[Callable[[], Result]]) -> Iterator[Result]:
        """The results, in order. Calls and results are pickled."""


class Options(NamedTuple):
    """No result depends on `jobs` or `pool`."""

    seed: int = 42
    # The threads that grow a forest.
    jobs: int = 1
    # The share of held-out benign rows that may be flagged. None leaves it to the recipe.
    false_alarms: float | None = None
    pool: Pool | None = None

"""What is known about one feature column."""

from typing import NamedTuple

WHOLE_UNITS = frozenset({"0/1", "bytes", "count", "number", "packets", "whole s"})


class Column(NamedTuple):
    name: str
    unit: str
    meaning: str
    # A categorical column holds an index into these names.
    categories: tuple[str, ...] = ()

    @property
    def is_whole(self) -> bool:
        return self.unit in WHOLE_UNITS

"""Numbers and lists inside sentences."""

from collections.abc import Mapping, Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[object], most: int) -> str:
    return ", ".join(map(str, items[:most])) + f" and {len(items) - most:,} more" * (len(items) > most)


def totals(stats: Mapping[str, int]) -> str:
    seen = f"{counted(stats['packets'], 'packet')}, {counted(stats['flows'], 'flow')}"
    return f"{seen}, {stats['dropped']:,} dropped, {counted(stats['alerts'], 'alert')}"

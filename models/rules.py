"""Conditions on columns, as the ontology writes them: `turns >= 20, http_requests <= 0`."""

import re
import sys

from msgspec import Struct

from models.errors import ModelError
from models.labels import Label
from models.tiers import Tier

_CONDITION = re.compile(r"\s*(\S.*?)\s*([<>]=)\s*(\d+(?:\.\d+)?)\s*")


class Condition(Struct, frozen=True):
    column: str
    least: float = -sys.float_info.max
    most: float = sys.float_info.max


class Rule(Struct, frozen=True):
    """For an event too rare to learn. It holds when all of its conditions do."""

    label: Label
    conditions: tuple[Condition, ...]
    # If set, the attacker must have an open incident of this tier against the same victim.
    follows: Tier | None = None


def parse_conditions(text: str) -> tuple[Condition, ...]:
    conditions = []
    for part in text.split(","):
        if not (match := _CONDITION.fullmatch(part)):
            raise ModelError(f"the ontology's condition '{part.strip()}' is not like 'turns >= 20'")
        column, bound = match[1], float(match[3])
        conditions.append(
            Condition(column, least=bound) if match[2] == ">=" else Condition(column, most=bound)
        )
    return tuple(conditions)

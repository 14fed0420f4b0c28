"""RF-NRA's Algorithm 2: has a host's risk risen three steps in a row?"""

from collections.abc import Sequence
from typing import NamedTuple

from features.flow import SECOND
from models.tiers import Tier

STABLE, ELEVATED, ESCALATING = "STABLE", "ELEVATED", "ESCALATING"
MEMORY_US = 24 * 3600 * SECOND


class Step(NamedTuple):
    time_us: int
    stamp_us: int
    tier: Tier
    attack: str | None = None
    incident: str | None = None
    attackers: tuple[str, ...] = ()
    victims: tuple[str, ...] = ()


def _leads_to(earlier: Step, later: Step) -> bool:
    """By the same attacker, or by a victim turned attacker."""
    return earlier.tier < later.tier and not set(later.attackers).isdisjoint(
        earlier.attackers + earlier.victims
    )


def linked_rise(history: Sequence[Step], latest: Step) -> list[Step]:
    """The longest chain of rising, linked steps that ends in `latest`, if that is an escalation.

    Real stages lie minutes or hours apart, so steps need not be adjacent.
    """
    chains: list[list[Step]] = []
    for step in (*(step for step in history if latest.time_us - step.time_us <= MEMORY_US), latest):
        before = [chain for chain in chains if _leads_to(chain[-1], step)]
        chains.append([*max(before, key=len, default=[]), step])
    chain = chains[-1]
    if len(chain) == 2 and latest.tier >= Tier.HIGH_RISK:
        chain = [Step(chain[0].time_us, chain[0].stamp_us, Tier.SAFE), *chain]
    return chain if len(chain) >= 3 else []


def windowed_rise(changes: Sequence[Step], latest: Step, window_us: int) -> list[Step]:
    """The paper's own rule: the highest tiers of three consecutive windows rise strictly.

    `changes` are the host's earlier changes of tier.
    """
    peaks = []
    for back in (2, 1):
        start = (latest.time_us // window_us - back) * window_us
        at_start = Step(start, start + latest.stamp_us - latest.time_us, Tier.SAFE)
        held = [at_start, *(step for step in changes if step.time_us <= start)][-1:]
        held += [step for step in changes if start < step.time_us < start + window_us]
        peaks.append(max(held, key=lambda step: step.tier))
    return [*peaks, latest] if peaks[0].tier < peaks[1].tier < latest.tier else []

"""RF-NRA's six tiers: how close a host is to being compromised."""

from enum import IntEnum


class Tier(IntEnum):
    SAFE = 0
    LOW_RISK = 1
    MODERATE_RISK = 2
    HIGH_RISK = 3
    CRITICAL = 4
    COMPROMISED = 5

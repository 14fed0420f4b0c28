"""The program: packets in, tier and escalation events out."""

__version__ = "0.2.0"

"""Verdicts in; incidents, host tiers and trends out."""

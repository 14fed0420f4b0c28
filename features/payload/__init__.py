"""Payload scanners. They run in the capture thread and leave only counts in the flow record."""

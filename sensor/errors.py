"""Failures that the user can act on. The command line prints them without a traceback."""


class SensorError(Exception):
    """The work could not be done."""


class UsageError(SensorError):
    """A wrong call or setting."""


class WorkersLost(SensorError):
    """The other processes or machines cannot go on. What they have delivered still holds."""
